format: 2
seed: 2
steps: 30720
until: null
backend: batched
goals: [shower, toilet, bed, toaster, bathtub]
prior: runs/lifelong_prior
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
    learning_rate: 0.0003
    final_learning_rate: null
    decay_steps: 300000
    gamma: 0.9
    n_steps: 1
    epsilon: 0.4
    final_epsilon: 0.4
    epsilon_steps: 50000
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
    num_envs: 8
    rollout_steps: 4
    capacity: 16000
    sequence_length: 8
    batch_size: 16
    steps_per_update: 4
    learning_starts: 256
    relabelled: 0.25
    validate_every: 1024
    validation_episodes: 400
    test_episodes: 250
    predict_episodes: 8
    word_noise: 0.0
curriculum:
  class_path: lgrl.training.lifelong.Curriculum
  init_args:
    success: 0.95
    stage_steps: 30000
    review_steps: 200000
    rehearsal: 0.25
    start_as: farthest
    similarity: null
    episodes_per_goal: 100
methods:
  distillation:
    class_path: lgrl.methods.Distillation
    init_args:
      weight: 0.5
      boost: 5.0
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
