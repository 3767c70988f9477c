# The settings of `lgrl learn` where it teaches a goal in each stage, laid over the prior's task, encoder, network and model.
steps: 1000000
curriculum:
  class_path: lgrl.training.lifelong.Curriculum
network:
  bfloat16: false  # its batches are too small to gain
model:
  learning_rate: 3e-4
  final_learning_rate: null
  epsilon: 0.4
  final_epsilon: 0.4
  greedy_envs: 0.5
  n_steps: 1
  target_every: 5
data:
  class_path: lgrl.data.Replay
  init_args:
    {num_envs: 8, rollout_steps: 4, steps_per_update: 4, batch_size: 16, learning_starts: 256, capacity: 16000,
     validate_every: 1024}
methods:
  distillation: {class_path: lgrl.methods.Distillation}
