# Attributes, relations, order, and "go to the box that is not red"
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: mixed, image_size: [32, 48]}
defaults: {encoder: encoder/sentence, network: network/film}
network:
  init_args: {instruction: slots}  # also under another network preset
steps: 1200000
tuned:
  ppo:
    model:
      {optimizer: muon, learning_rate: 2e-3, final_learning_rate: 1e-4, decay_steps: 1200000, epochs: 1, minibatches: 2,
       gamma: 0.95, gae_lambda: 0.8, entropy_weight: 0.03}
    data: {num_envs: 128, rollout_steps: 8, validate_every: 102400}
    methods:
      gace: {weight: 1, batch_size: 192, capacity: 60000}
      imitation: {weight: 2, decay_steps: 850000}
