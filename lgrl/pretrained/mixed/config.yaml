format: 3
seed: 0
steps: 1200000
until: null
backend: batched
goals: null
prior: null
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args:
    scene: mixed
    image_size: [32, 48]
    distance: null
    depth: false
    top_view: false
    frame_stack: 1
encoder:
  class_path: lgrl.goals.SentenceEncoder
  init_args:
    model: sentence-transformers/all-MiniLM-L6-v2
    in_context: false
network:
  class_path: lgrl.networks.Network
  init_args:
    convolutions: [[32, 4, 4], [32, 3, 2]]
    features: 128
    normalisation: layer
    keypoints: false
    fusion: film
    embedding: 32
    memory: 64
    state: 128
    sees_last_action: true
    recurrent: true
    nearest_phrasing: true
    bfloat16: true
    instruction: slots
    parts: null
    columns: 96
    bypass: 0
    cells: false
    standardise: false
    odometry: false
model:
  class_path: lgrl.agents.ActorCritic
  init_args:
    learning_rate: 0.002
    final_learning_rate: 0.0001
    decay_steps: 1200000
    amsgrad: false
    gamma: 0.95
    gae_lambda: 0.8
    clip: 0.2
    epochs: 1
    minibatches: 2
    entropy_weight: 0.03
    value_weight: 0.5
    reward_scale: 0.1
    normalise_advantages: true
    max_gradient_norm: 0.5
    optimizer: muon
    relabelled: 0.03
    muon_scale: 4.0
    least_entropy: 0.6
    least_share: 0.6
data:
  class_path: lgrl.data.Rollouts
  init_args:
    num_envs: 128
    rollout_steps: 8
    validate_every: 102400
    validation_episodes: 400
    test_episodes: 1000
    predict_episodes: 8
    overlap: true
methods:
  gace:
    class_path: lgrl.methods.Gace
    init_args:
      weight: 1.0
      batch_size: 192
      capacity: 60000
      offset: 2
      freeze_at: null
      approach: 6
  hindsight:
    class_path: lgrl.methods.Hindsight
    init_args:
      horizon: 16
  imitation:
    class_path: lgrl.methods.Imitation
    init_args:
      weight: 2.0
      decay_steps: 850000
      guided: 0.75
  paraphrase:
    class_path: lgrl.methods.Paraphrase
    init_args:
      seed: 0
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
