format: 1
seed: 0
steps: 6144
until: null
backend: batched
goals: [microwave]
prior: prior/seed=0
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args:
    scene: apartment
    image_size: [36, 48]
    distance: null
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
data:
  class_path: lgrl.data.Replay
  init_args:
    num_envs: 16
    rollout_steps: 4
    capacity: 8192
    sequence_length: 8
    batch_size: 16
    steps_per_update: 8
    learning_starts: 256
    validate_every: 1024
    validation_episodes: 20
    test_episodes: 20
    predict_episodes: 8
methods:
  transfer:
    class_path: lgrl.methods.Transfer
    init_args:
      alpha: 0.0
      prior_goal: toilet
      similarity: null
      priors: 1
      temperature: 0.1
      stretch: 1
      warm_start: true
      adaptive: false
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
