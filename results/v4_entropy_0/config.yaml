format: 3
seed: 0
steps: 2000000
until: null
backend: batched
goals: null
prior: null
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args:
    scene: v4
    image_size: [32, 48]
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
    nearest_phrasing: false
    bfloat16: true
    instruction: pooled
    parts: null
    columns: 96
    bypass: 0
    cells: false
    standardise: false
    odometry: false
model:
  class_path: lgrl.agents.ActorCritic
  init_args:
    learning_rate: 0.001
    final_learning_rate: 0.0001
    decay_steps: 2000000
    amsgrad: false
    gamma: 0.97
    gae_lambda: 0.9
    clip: 0.2
    epochs: 2
    minibatches: 4
    entropy_weight: 0.04
    value_weight: 0.5
    reward_scale: 0.1
    normalise_advantages: true
    max_gradient_norm: 0.5
    optimizer: adam
    relabelled: 0.03
    muon_scale: 4.0
    least_entropy: 0.6
    least_share: 0.6
data:
  class_path: lgrl.data.Rollouts
  init_args:
    num_envs: 64
    rollout_steps: 16
    validate_every: 51200
    validation_episodes: 400
    test_episodes: 1000
    predict_episodes: 8
    overlap: true
    pool_refresh: 2
    cuda_graphs: true
methods: {}
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
