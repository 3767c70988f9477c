format: 3
seed: 0
steps: 5734400
until: null
backend: batched
goals: null
prior: null
task:
  class_path: lgrl.envs.navigation.FetchTask
  init_args:
    rooms: [3, 6]
    room_size: 4.5
    clutter: 4
    catalogue: tabletop
    reward: shaped
    max_steps: 300
    image_size: [32, 48]
    depth: false
    frame_stack: 1
encoder:
  class_path: lgrl.goals.SubwordEncoder
network:
  class_path: lgrl.networks.Network
  init_args:
    convolutions: [[32, 4, 4], [64, 3, 2]]
    features: 128
    normalisation: layer
    keypoints: false
    fusion: film
    embedding: 32
    memory: 128
    state: 128
    sees_last_action: true
    recurrent: true
    nearest_phrasing: false
    bfloat16: true
    instruction: slots
    parts: null
    columns: 160
    bypass: 16
    cells: false
    standardise: false
    odometry: true
model:
  class_path: lgrl.agents.ActorCritic
  init_args:
    learning_rate: 0.0035
    final_learning_rate: 0.0002
    decay_steps: 4915200
    amsgrad: false
    gamma: 0.95
    gae_lambda: 0.85
    clip: 0.2
    epochs: 1
    minibatches: 8
    entropy_weight: 0.02
    value_weight: 0.5
    reward_scale: 0.3
    normalise_advantages: true
    max_gradient_norm: 0.5
    optimizer: muon
    relabelled: 0.03
    muon_scale: 1.5
    least_entropy: 0.0
    least_share: 0.0
data:
  class_path: lgrl.data.Rollouts
  init_args:
    num_envs: 128
    rollout_steps: 16
    validate_every: 409600
    validation_episodes: 400
    test_episodes: 1000
    predict_episodes: 8
    overlap: false
    pool_refresh: 2
    cuda_graphs: true
methods:
  grounding:
    class_path: lgrl.methods.Grounding
    init_args:
      weight: 0.3
      missions: 48
      status_weight: 0.5
  imitation:
    class_path: lgrl.methods.Imitation
    init_args:
      weight: 0.5
      decay_steps: 500000
      guided: 0.75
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
phrasings: null
