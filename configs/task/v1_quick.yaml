# V1, with the network and settings that reach 90% soonest; they need -c method/gace
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: v1, image_size: [32, 48]}
network:
  init_args: {convolutions: [[32, 4, 4], [32, 2, 2]], fusion: film, columns: 48, memory: 64}
steps: 204800
tuned:
  ppo:
    model:
      {optimizer: muon, muon_scale: 2, learning_rate: 3e-3, final_learning_rate: 1e-4, decay_steps: 500000, epochs: 1,
       gamma: 0.85, gae_lambda: 0.7, entropy_weight: 0.03}
    data: {rollout_steps: 8, validate_every: 10240, validation_episodes: 200}
