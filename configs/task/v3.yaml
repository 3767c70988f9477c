# A larger room with inner walls, and objects shuffled over four places
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: v3, image_size: [32, 48]}
steps: 700000
tuned:
  ppo:
    # With less entropy, many seeds settle for two of the four places for some goal.
    model: {final_learning_rate: 1e-4, decay_steps: 700000, gamma: 0.95, entropy_weight: 0.04}
  a2c:
    model: {final_learning_rate: 1e-4, decay_steps: 700000, gamma: 0.95}
