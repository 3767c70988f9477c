# The best of the settings tried for learning one apartment goal from random weights.
steps: 40960
until: 0.95
network: {bfloat16: false}
model:
  {epsilon_steps: 2000, final_epsilon: 0.4, greedy_envs: 0.5, n_steps: 1, target_every: 5,
   learning_rate: 5e-4, final_learning_rate: 2e-4, decay_steps: 15000}
data:
  {num_envs: 16, batch_size: 16, steps_per_update: 8, learning_starts: 256,
   validate_every: 1024, validation_episodes: 100, test_episodes: 200}
