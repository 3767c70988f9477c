format: 1
seed: 0
steps: 256
until: null
backend: batched
goals: null
prior: null
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args:
    scene: v1
    image_size: [32, 48]
    distance: null
encoder:
  class_path: lgrl.goals.VectorsEncoder
  init_args:
    path: null
network:
  class_path: lgrl.networks.Network
  init_args:
    convolutions: [[2, 8, 8]]
    features: 8
    normalisation: layer
    keypoints: false
    fusion: gate
    embedding: 2
    memory: 4
    state: 4
    sees_last_action: true
    recurrent: true
    nearest_phrasing: false
model:
  class_path: lgrl.agents.Drqn
  init_args:
    learning_rate: 0.001
    final_learning_rate: null
    decay_steps: 1000000
    gamma: 0.9
    n_steps: 3
    epsilon: 1.0
    final_epsilon: 0.1
    epsilon_steps: 50000
    greedy_envs: 0.0
    target_every: 25
    reward_limit: 1.0
    max_gradient_norm: 1.0
    stop_success: null
    stop_window: 100000
data:
  class_path: lgrl.data.Replay
  init_args:
    num_envs: 4
    rollout_steps: 4
    capacity: 1000
    sequence_length: 8
    batch_size: 4
    steps_per_update: 128
    learning_starts: 0
    validate_every: 128
    validation_episodes: 4
    test_episodes: 8
    predict_episodes: 8
methods:
  gace:
    class_path: lgrl.methods.Gace
    init_args:
      weight: 0.1
      batch_size: 50
      capacity: 100
      offset: 2
      freeze_at: null
  gdan:
    class_path: lgrl.methods.Gdan
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
