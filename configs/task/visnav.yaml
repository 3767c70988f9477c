# V1 to V4 on the GACE authors' own ViZDoom maps; --task.maps DIR names your clone of them
task:
  class_path: lgrl.envs.external.VisnavTask
network:
  init_args: {fusion: film, standardise: true, convolutions: [[24, 4, 4], [32, 3, 2]], columns: 48, memory: 64}
steps: 1000000
tuned:
  ppo:
    model:
      {optimizer: muon, muon_scale: 2, learning_rate: 3e-3, final_learning_rate: 2e-4, decay_steps: 1000000, epochs: 2,
       minibatches: 2, gamma: 0.92, gae_lambda: 0.85, entropy_weight: 0.02, relabelled: 0.1}
    data: {num_envs: 32, rollout_steps: 16, validate_every: 51200, validation_episodes: 100}
    methods:
      gace: {weight: 0.5, batch_size: 64, capacity: 40000, approach: 12}
