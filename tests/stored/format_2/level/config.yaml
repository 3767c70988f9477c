format: 2
seed: 0
steps: 81920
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
        hall:
          x: [0.0, 6.0]
          z: [0.0, 6.0]
          wall: drywall_1
          floor: wood_1
          ceiling: ceiling_tile_noborder_1
      doors: []
      wall_height: 2.74
      start:
        x: [3.0, 3.0]
        z: [3.0, 3.0]
      missions:
        kinds: [attributes]
        objects: 2
        shapes: [box, cone]
        colours: [red, blue]
        sizes: [large]
        new_pairs: []
        next_to: 1.8
        first_reward: 3.0
      scatter:
        x: [0.8, 5.2]
        z: [0.8, 5.2]
        from_start: 1.8
        apart: 2.0
      places: []
      textures: null
      agent:
        step: 0.7
        turn: 30.0
        radius: 0.4
        eye_height: 1.1
        field_of_view: 86.0
      rules:
        max_steps: 20
        reach: 0.9
        solid: 0.0
        goal_reward: 10.0
        step_reward: -0.01
        wrong_target_reward: -1.0
        timeout_reward: null
        distance: null
    image_size: [16, 24]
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
    convolutions: [[16, 4, 4]]
    features: 32
    normalisation: layer
    keypoints: false
    fusion: film
    embedding: 8
    memory: 16
    state: 32
    sees_last_action: true
    recurrent: true
    nearest_phrasing: true
    bfloat16: false
    instruction: slots
    parts: null
    columns: 16
    bypass: 0
    cells: false
    standardise: false
    odometry: false
model:
  class_path: lgrl.agents.ActorCritic
  init_args:
    learning_rate: 0.002
    final_learning_rate: 0.0001
    decay_steps: 81920
    amsgrad: false
    gamma: 0.9
    gae_lambda: 0.8
    clip: 0.2
    epochs: 1
    minibatches: 2
    entropy_weight: 0.07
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
    validate_every: 20480
    validation_episodes: 60
    test_episodes: 60
    predict_episodes: 8
    word_noise: 0.0
    overlap: true
methods:
  gace:
    class_path: lgrl.methods.Gace
    init_args:
      weight: 1.0
      batch_size: 192
      capacity: 200
      offset: 2
      freeze_at: null
      approach: 6
  gdan:
    class_path: lgrl.methods.Gdan
  hindsight:
    class_path: lgrl.methods.Hindsight
    init_args:
      horizon: 16
  imitation:
    class_path: lgrl.methods.Imitation
    init_args:
      weight: 2.0
      decay_steps: 60000
      guided: 0.75
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
