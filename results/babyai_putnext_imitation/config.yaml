format: 3
seed: 0
steps: 409600
until: null
backend: batched
goals: null
prior: null
task:
  class_path: lgrl.envs.external.MiniGridTask
  init_args:
    env: BabyAI-PutNextLocal-v0
    tile_size: 8
    wrappers: null
    success: reward
    arguments: null
    goal_pattern: null
    max_missions: 1000
    image_key: image
    mission_key: mission
    extra_keys: null
    image_size: null
    channels: null
    max_steps: null
    held_out: null
    workers: 0
    timeout: 120.0
encoder:
  class_path: lgrl.goals.SentenceEncoder
  init_args:
    model: sentence-transformers/all-MiniLM-L6-v2
    in_context: false
network:
  class_path: lgrl.networks.Network
  init_args:
    convolutions: [[32, 8, 8]]
    features: 128
    normalisation: layer
    keypoints: false
    fusion: film
    embedding: 32
    memory: 64
    state: 128
    sees_last_action: true
    recurrent: true
    nearest_phrasing: false
    bfloat16: true
    instruction: slots
    parts: null
    columns: 32
    bypass: 4
    cells: true
    standardise: false
    odometry: false
model:
  class_path: lgrl.agents.ActorCritic
  init_args:
    learning_rate: 0.002
    final_learning_rate: 0.0001
    decay_steps: 409600
    amsgrad: false
    gamma: 0.95
    gae_lambda: 0.8
    clip: 0.2
    epochs: 2
    minibatches: 4
    entropy_weight: 0.02
    value_weight: 0.5
    reward_scale: 1.0
    normalise_advantages: true
    max_gradient_norm: 0.5
    optimizer: muon
    relabelled: 0.03
    muon_scale: 2.0
    least_entropy: 0.6
    least_share: 0.6
data:
  class_path: lgrl.data.Rollouts
  init_args:
    num_envs: 64
    rollout_steps: 16
    validate_every: 102400
    validation_episodes: 200
    test_episodes: 1000
    predict_episodes: 8
    overlap: true
    pool_refresh: 2
    cuda_graphs: true
methods:
  gace:
    class_path: lgrl.methods.Gace
    init_args:
      weight: 0.5
      batch_size: 64
      capacity: 20000
      offset: 0
      freeze_at: null
      approach: 6
  imitation:
    class_path: lgrl.methods.Imitation
    init_args:
      weight: 1.0
      decay_steps: 1228800
      guided: 0.75
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
  max_time: 00:00:11:00
phrasings: null
