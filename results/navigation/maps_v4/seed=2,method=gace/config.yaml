format: 3
seed: 2
steps: 512000
until: null
backend: batched
goals: null
prior: null
task:
  class_path: lgrl.envs.external.VisnavTask
  init_args:
    maps: multitarget-visnav
    level: v4
    observation: floor
    image_size: null
    workers: 0
    timeout: 120.0
encoder:
  class_path: lgrl.goals.VectorsEncoder
  init_args:
    path: null
network:
  class_path: lgrl.networks.Network
  init_args:
    convolutions: [[24, 4, 4], [32, 3, 2]]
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
    instruction: pooled
    parts: null
    columns: 48
    bypass: 0
    cells: false
    standardise: true
    odometry: false
model:
  class_path: lgrl.agents.ActorCritic
  init_args:
    learning_rate: 0.003
    final_learning_rate: 0.0002
    decay_steps: 512000
    amsgrad: false
    gamma: 0.95
    gae_lambda: 0.85
    clip: 0.2
    epochs: 2
    minibatches: 2
    entropy_weight: 0.02
    value_weight: 0.5
    reward_scale: 0.1
    normalise_advantages: true
    max_gradient_norm: 0.5
    optimizer: muon
    relabelled: 0.1
    muon_scale: 2.0
    least_entropy: 0.6
    least_share: 0.6
data:
  class_path: lgrl.data.Rollouts
  init_args:
    num_envs: 32
    rollout_steps: 16
    validate_every: 51200
    validation_episodes: 100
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
      capacity: 40000
      offset: 2
      freeze_at: null
      approach: 12
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
