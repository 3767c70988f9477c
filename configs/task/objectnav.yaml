# Homes with small objects on furniture and a fourth action, stop, which ends the episode. It succeeds only at the goal
task:
  class_path: lgrl.envs.navigation.ObjectNavTask
  init_args: {image_size: [32, 48]}
defaults: {network: network/film}
network:  # also under another network preset
  init_args: {instruction: slots, odometry: true, bypass: 16}
steps: 4500000
tuned:
  ppo:
    model:  # without the floors on entropy and on an action's share, which would force random stops
      {optimizer: muon, muon_scale: 1.5, learning_rate: 3.5e-3, final_learning_rate: 2e-4, decay_steps: 4500000, epochs: 1,
       minibatches: 4, gamma: 0.95, gae_lambda: 0.85, entropy_weight: 0.02, reward_scale: 0.3, least_entropy: 0, least_share: 0}
    data: {num_envs: 64, rollout_steps: 16, validate_every: 204800, overlap: false}
    methods:
      gace: {weight: 0.2, batch_size: 32, capacity: 60000}
      imitation: {weight: 1, decay_steps: 3000000}
