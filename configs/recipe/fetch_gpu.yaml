# PPO with GACE and no expert, on fetch, simulated and trained on a GPU
presets: [task/fetch, agent/ppo, network/transformer, method/gace, method/paraphrase]
defaults: {encoder: encoder/subword}
backend: cuda
steps: 149422080
trainer: {precision: bf16-mixed}
model:
  {learning_rate: 1e-3, final_learning_rate: 2e-5, decay_steps: 149422080, muon_scale: 1.5, minibatches: 16, gamma: 0.97, gae_lambda: 0.9}
data: {num_envs: 2048, rollout_steps: 32, validate_every: 14942208, pool_refresh: 8}
methods:
  gace: {weight: 0.2, batch_size: 256}
