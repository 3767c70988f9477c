# BabyAI's GoToLocal from pixels, with its own rewards and actions; --env ID picks another of its levels
task:
  class_path: lgrl.envs.external.MiniGridTask
  init_args: {env: BabyAI-GoToLocal-v0}
defaults: {encoder: encoder/sentence}
network:
  init_args: {fusion: film, cells: true, convolutions: [[32, 8, 8]], columns: 32, bypass: 4, memory: 64}
steps: 409600
tuned:
  ppo:
    model:
      {optimizer: muon, muon_scale: 2, learning_rate: 2e-3, final_learning_rate: 1e-4, decay_steps: 409600, epochs: 2,
       minibatches: 4, gamma: 0.9, gae_lambda: 0.8, entropy_weight: 0.02, reward_scale: 1}
    data: {num_envs: 64, rollout_steps: 16, validate_every: 25600, validation_episodes: 500}
    methods:
      gace: {weight: 0.5, batch_size: 64, offset: 0}
