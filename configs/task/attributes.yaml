# One room, drawn anew each episode: "go to the small red box"
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: attributes, image_size: [32, 48]}
defaults: {encoder: encoder/sentence}
network:
  init_args: {instruction: tokens, embedding: 64}
steps: 1200000
tuned:
  ppo:
    model: {learning_rate: 2e-3, final_learning_rate: 1e-4, decay_steps: 1200000, gamma: 0.9, entropy_weight: 0.03}
    data: {validate_every: 51200}
