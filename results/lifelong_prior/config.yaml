format: 2
seed: 0
steps: 300000
until: null
backend: batched
goals: [shower, toilet, bed, toaster]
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
    odometry: false
model:
  class_path: lgrl.agents.Drqn
  init_args:
    learning_rate: 0.001
    final_learning_rate: 0.0001
    decay_steps: 300000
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
    optimizer: adam
data:
  class_path: lgrl.data.Replay
  init_args:
    num_envs: 32
    rollout_steps: 4
    capacity: 100000
    sequence_length: 8
    batch_size: 32
    steps_per_update: 128
    learning_starts: 1000
    relabelled: 0.25
    validate_every: 25600
    validation_episodes: 400
    test_episodes: 1000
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
