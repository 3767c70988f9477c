format: 2
seed: 0
steps: 32768
until: null
backend: batched
goals: null
prior: null
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args:
    scene:
      instruction: Go to the {}
      rooms:
        room:
          x: [0.0, 5.0]
          z: [0.0, 5.0]
          wall: stripes-07c58bdcc726a7fb.png
          floor: wood_1
          ceiling: ceiling_tile_noborder_1
      doors: []
      wall_height: 2.74
      start:
        x: [2.2, 2.8]
        z: [2.2, 2.8]
      objects:
        shower:
          looks: [{mesh: box_green, height: 1.0}]
          at: [0.6, 0.6]
        bed:
          looks: [{mesh: pyramid-e0c8cb80756928b3.npy, height: 1.0}]
          at: [4.4, 0.6]
        toaster:
          looks: [{mesh: box_blue, height: 1.0}]
          at: [4.4, 4.4]
      scatter: null
      places: []
      textures: null
      agent:
        step: 0.5
        turn: 45.0
        radius: 0.4
        eye_height: 1.1
        field_of_view: 86.0
      rules:
        max_steps: 15
        reach: 1.2
        solid: 0.7
        goal_reward: 10.0
        step_reward: -0.01
        wrong_target_reward: -1.0
        timeout_reward: null
        distance: walking
    image_size: [16, 16]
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
  class_path: lgrl.agents.Drqn
  init_args:
    learning_rate: 0.003
    final_learning_rate: 0.0001
    decay_steps: 300000
    gamma: 0.9
    n_steps: 3
    epsilon: 1.0
    final_epsilon: 0.1
    epsilon_steps: 4000
    greedy_envs: 0.0
    target_every: 10
    reward_limit: 1.0
    max_gradient_norm: 1.0
    stop_success: null
    stop_window: 100000
    optimizer: adam
data:
  class_path: lgrl.data.Replay
  init_args:
    num_envs: 8
    rollout_steps: 4
    capacity: 400
    sequence_length: 8
    batch_size: 32
    steps_per_update: 32
    learning_starts: 1000
    relabelled: 0.25
    validate_every: 4096
    validation_episodes: 60
    test_episodes: 60
    predict_episodes: 8
    word_noise: 0.0
    overlap: true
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
