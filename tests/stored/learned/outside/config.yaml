format: 1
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
      grey: true
      rare: 0.1
    wrappers: null
    success: is_success
    goal_pattern: the (.*) lamp
    max_missions: 8
    image_key: image
    mission_key: mission
    image_size: null
    max_steps: 1000
    workers: 0
encoder:
  class_path: lgrl.goals.SentenceEncoder
  init_args:
    model: sentence-transformers/all-MiniLM-L6-v2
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
    reward_scale: 1.0
    normalise_advantages: true
    max_gradient_norm: 0.5
data:
  class_path: lgrl.data.Rollouts
  init_args:
    num_envs: 16
    rollout_steps: 16
    validate_every: 2048
    validation_episodes: 60
    test_episodes: 60
    predict_episodes: 8
methods:
  gace:
    class_path: lgrl.methods.Gace
    init_args:
      weight: 0.1
      batch_size: 50
      capacity: 20000
      offset: 2
      freeze_at: null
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
