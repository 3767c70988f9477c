format: 3
seed: 0
steps: 20971520
until: null
backend: cuda
goals: null
prior: null
task:
  class_path: lgrl.envs.navigation.HomesTask
  init_args:
    rooms: [3, 6]
    room_size: 4.5
    clutter: 4
    catalogue: household
    reward: shaped
    max_steps: 150
    image_size: [32, 48]
    depth: false
    frame_stack: 1
encoder:
  class_path: lgrl.goals.SubwordEncoder
network:
  class_path: lgrl.networks.Network
  init_args:
    convolutions: [[32, 4, 4], [64, 3, 2]]
    features: 256
    normalisation: layer
    keypoints: false
    fusion: query
    embedding: 128
    memory: 256
    state: 256
    sees_last_action: true
    recurrent: true
    nearest_phrasing: false
    bfloat16: true
    instruction: transformer
    parts: null
    columns: 160
    bypass: 16
    cells: false
    standardise: false
    odometry: true
model:
  class_path: lgrl.agents.ActorCritic
  init_args:
    learning_rate: 0.001
    final_learning_rate: 2.0e-05
    decay_steps: 20971520
    amsgrad: false
    gamma: 0.97
    gae_lambda: 0.9
    clip: 0.2
    epochs: 1
    minibatches: 16
    entropy_weight: 0.02
    value_weight: 0.5
    reward_scale: 0.3
    normalise_advantages: true
    max_gradient_norm: 0.5
    optimizer: muon
    relabelled: 0.03
    muon_scale: 1.5
    least_entropy: 0.6
    least_share: 0.6
data:
  class_path: lgrl.data.Rollouts
  init_args:
    num_envs: 2048
    rollout_steps: 32
    validate_every: 5242880
    validation_episodes: 400
    test_episodes: 1000
    predict_episodes: 8
    overlap: false
    pool_refresh: 8
    cuda_graphs: true
methods:
  gace:
    class_path: lgrl.methods.Gace
    init_args:
      weight: 0.2
      batch_size: 256
      capacity: 60000
      offset: 2
      freeze_at: null
      approach: 6
  paraphrase:
    class_path: lgrl.methods.Paraphrase
    init_args:
      corpus: null
      sentence_count: null
      typo_probability: 0.15
      zero_shot: false
      model: null
      seed: 0
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
  precision: bf16-mixed
phrasings: null
