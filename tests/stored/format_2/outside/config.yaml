format: 2
seed: 0
steps: 8192
until: null
backend: batched
goals: null
prior: null
task:
  class_path: lgrl.envs.external.GymnasiumTask
  init_args:
    env: outside_envs:Lamps-v0
    arguments:
      missions: [red, green]
    wrappers: null
    success: is_success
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
    timeout: 120
encoder:
  class_path: lgrl.goals.VectorsEncoder
  init_args:
    path: null
network:
  class_path: lgrl.networks.Network
  init_args:
    convolutions: [[8, 4, 4]]
    features: 32
    normalisation: layer
    keypoints: false
    fusion: gate
    embedding: 8
    memory: 16
    state: 32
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
  class_path: lgrl.agents.ActorCritic
  init_args:
    learning_rate: 0.003
    final_learning_rate: null
    decay_steps: 1000000
    amsgrad: false
    gamma: 0.9
    gae_lambda: 0.9
    clip: 0.2
    epochs: 2
    minibatches: 4
    entropy_weight: 0.1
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
    num_envs: 16
    rollout_steps: 16
    validate_every: 2048
    validation_episodes: 60
    test_episodes: 60
    predict_episodes: 8
    word_noise: 0.0
    overlap: true
methods: {}
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
