format: 2
seed: 1
steps: 500000
until: null
backend: batched
goals: null
prior: null
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args:
    scene: v1
    image_size: [42, 42]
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
    convolutions: [[32, 3, 2], [32, 3, 2], [64, 3, 2], [64, 3, 2]]
    features: 256
    normalisation: frame
    keypoints: false
    fusion: gate
    embedding: 25
    memory: 256
    state: 512
    sees_last_action: false
    recurrent: true
    nearest_phrasing: true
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
    learning_rate: 0.0007
    final_learning_rate: null
    decay_steps: 500000
    amsgrad: true
    gamma: 0.99
    gae_lambda: 1.0
    clip: null
    epochs: 1
    minibatches: 1
    entropy_weight: 0.01
    value_weight: 0.5
    reward_scale: 1.0
    normalise_advantages: false
    max_gradient_norm: 10.0
    optimizer: adam
    relabelled: 0.03
    muon_scale: 4.0
    least_entropy: 0.6
    least_share: 0.6
data:
  class_path: lgrl.data.Rollouts
  init_args:
    num_envs: 32
    rollout_steps: 8
    validate_every: 10240
    validation_episodes: 200
    test_episodes: 1000
    predict_episodes: 8
    word_noise: 0.0
    overlap: true
methods:
  gace:
    class_path: lgrl.methods.Gace
    init_args:
      weight: 0.02
      batch_size: 50
      capacity: 20000
      offset: 2
      freeze_at: null
      approach: 6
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
