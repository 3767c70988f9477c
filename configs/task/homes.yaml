# A furnished home, drawn anew each episode: "find a toaster", "go to the chair in the bedroom"
task:
  class_path: lgrl.envs.navigation.HomesTask
  init_args: {image_size: [32, 48]}
defaults: {network: network/film}
network:  # also under another network preset
  init_args: {instruction: slots, odometry: true, bypass: 16}
steps: 2800000
tuned:
  ppo:
    model:
      {optimizer: muon, muon_scale: 1.5, learning_rate: 3.5e-3, final_learning_rate: 2e-4, decay_steps: 2800000, epochs: 1,
       minibatches: 4, gamma: 0.95, gae_lambda: 0.85, entropy_weight: 0.02, reward_scale: 0.3}
    data: {num_envs: 64, rollout_steps: 16, validate_every: 204800, overlap: false}  # with it, early scores are a little lower
    methods:
      gace: {weight: 0.2, batch_size: 32, capacity: 60000}
      imitation: {weight: 0.5, decay_steps: 500000}
