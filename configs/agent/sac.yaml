# Soft actor-critic, for continuous actions
network:
  init_args:
    {convolutions: [[16, 2, 2], [16, 1, 1]], keypoints: true, features: null, recurrent: false, sees_last_action: false}
model:
  class_path: lgrl.agents.Sac
data:
  class_path: lgrl.data.Replay
  init_args:
    {num_envs: 16, rollout_steps: 2, sequence_length: 2, batch_size: 64, steps_per_update: 16,
     validate_every: 10000, validation_episodes: 200, overlap: true}
