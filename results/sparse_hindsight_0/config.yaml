format: 2
seed: 0
steps: 300000
until: 0.9
backend: batched
goals: null
prior: null
task:
  class_path: lgrl.envs.arm.ArmTask
  init_args:
    boxes: 3
    checkered: false
    reward: sparse
    image_size: [48, 48]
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
    convolutions: [[16, 2, 2], [16, 1, 1]]
    features: null
    normalisation: layer
    keypoints: true
    fusion: gate
    embedding: 32
    memory: 128
    state: 128
    sees_last_action: false
    recurrent: false
    nearest_phrasing: true
    bfloat16: false
    instruction: pooled
    parts: null
    columns: 96
model:
  class_path: lgrl.agents.Sac
  init_args:
    learning_rate: 0.001
    final_learning_rate: 0.0002
    decay_steps: 80000
    gamma: 0.8
    n_steps: 1
    hidden: 128
    temperature: 0.03
    target_entropy: 0.0
    tau: 0.02
    reward_scale: 0.3
    max_gradient_norm: 5.0
    optimizer: adam
data:
  class_path: lgrl.data.Replay
  init_args:
    num_envs: 16
    rollout_steps: 2
    capacity: 100000
    sequence_length: 2
    batch_size: 64
    steps_per_update: 16
    learning_starts: 1000
    relabelled: 0.25
    validate_every: 10000
    validation_episodes: 200
    test_episodes: 1000
    predict_episodes: 8
methods:
  hindsight:
    class_path: lgrl.methods.Hindsight
    init_args:
      horizon: 16
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
