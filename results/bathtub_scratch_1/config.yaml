format: 2
seed: 1
steps: 40960
until: 0.95
backend: batched
goals: [bathtub]
prior: null
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args:
    scene: apartment
    image_size: [36, 48]
    distance: null
    depth: false
    top_view: false
    frame_stack: 1
encoder:
  class_path: lgrl.goals.VectorsEncoder
  init_args:
    path: null
network:
  class_path: lgrl.networks.Network
  init_args:
    convolutions: [[32, 4, 4], [32, 3, 2]]
    features: 128
    normalisation: layer
    keypoints: false
    fusion: gate
    embedding: 32
    memory: 128
    state: 128
    sees_last_action: true
    recurrent: true
    nearest_phrasing: true
    bfloat16: false
    instruction: pooled
    parts: null
    columns: 96
    bypass: 0
    cells: false
    standardise: false
    odometry: false
model:
  class_path: lgrl.agents.Drqn
  init_args:
    learning_rate: 0.0005
    final_learning_rate: 0.0002
    decay_steps: 15000
    gamma: 0.9
    n_steps: 1
    epsilon: 1.0
    final_epsilon: 0.4
    epsilon_steps: 2000
    greedy_envs: 0.5
    target_every: 5
    reward_limit: 1.0
    max_gradient_norm: 1.0
    stop_success: null
    stop_window: 100000
    optimizer: adam
data:
  class_path: lgrl.data.Replay
  init_args:
    num_envs: 16
    rollout_steps: 4
    capacity: 100000
    sequence_length: 8
    batch_size: 16
    steps_per_update: 8
    learning_starts: 256
    relabelled: 0.25
    validate_every: 1024
    validation_episodes: 100
    test_episodes: 200
    predict_episodes: 8
    word_noise: 0.0
methods: {}
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
