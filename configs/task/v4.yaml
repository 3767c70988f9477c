# V3 with random textures, seen and unseen
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: v4, image_size: [32, 48]}
steps: 2000000
tuned:
  ppo:
    model: {final_learning_rate: 1e-4, decay_steps: 2000000, gamma: 0.97, entropy_weight: 0.02}
    data: {validate_every: 51200}
  a2c:
    model: {final_learning_rate: 1e-4, decay_steps: 2000000, gamma: 0.97}
    data: {validate_every: 51200}
