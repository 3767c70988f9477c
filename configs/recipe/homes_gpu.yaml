# PPO with GACE and no expert, on homes, simulated and trained on a GPU
presets: [task/homes, agent/ppo, network/transformer, method/gace, method/paraphrase]
defaults: {encoder: encoder/subword}
backend: cuda
steps: 20971520
trainer: {precision: bf16-mixed}
model:
  {learning_rate: 1e-3, final_learning_rate: 2e-5, decay_steps: 20971520, muon_scale: 1.5, minibatches: 16, gamma: 0.97, gae_lambda: 0.9}
data: {num_envs: 2048, rollout_steps: 32, validate_every: 5242880, pool_refresh: 8}
methods:
  gace: {weight: 0.2, batch_size: 256}
