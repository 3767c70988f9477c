# One room of objects in pairs: "go to the red box next to the ball"
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: relations, image_size: [32, 48]}
defaults: {encoder: encoder/sentence}
network:
  init_args: {instruction: tokens, embedding: 64}
steps: 2500000
tuned:
  ppo:
    model: {learning_rate: 2e-3, final_learning_rate: 1e-4, decay_steps: 2500000, gamma: 0.9, entropy_weight: 0.03}
    data: {validate_every: 51200}
