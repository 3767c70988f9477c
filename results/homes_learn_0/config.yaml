format: 2
seed: 0
steps: 276480
until: null
backend: batched
goals: [stove, fridge, toaster, microwave, table, kettle, pot, bottle, mug, sink,
  stool, toilet, shower, bathtub, washer, mirror, toothbrush, hairdryer, plunger,
  basket, bucket, bed, wardrobe, nightstand, dresser, teddy bear, suitcase, lamp,
  chair, fan, sofa, television, armchair, piano, guitar, plant, vase, aquarium, candle,
  umbrella, clock, bookshelf, desk, computer, laptop, telephone, globe, safe, whiteboard,
  trophy, telescope, workbench, bicycle, toolbox, ladder, tire, wheelbarrow, barrel,
  shovel, broom, extinguisher, kitchen, bathroom, bedroom, living room, office, garage,
  table in the kitchen, table in the living room, mug in the kitchen, mug in the office,
  sink in the kitchen, sink in the bathroom, stool in the kitchen, stool in the garage,
  washer in the bathroom, washer in the garage, mirror in the bathroom, mirror in
    the bedroom, basket in the bathroom, basket in the bedroom, bucket in the bathroom,
  bucket in the garage, lamp in the bedroom, lamp in the living room, lamp in the
    office, chair in the bedroom, chair in the kitchen, chair in the office, fan in
    the bedroom, fan in the office, guitar in the living room, guitar in the bedroom,
  plant in the living room, plant in the office, clock in the living room, clock in
    the bedroom, bookshelf in the living room, bookshelf in the office, telephone
    in the office, telephone in the living room, broom in the garage, broom in the
    kitchen, blender, towel, crib, fireplace, printer, lawnmower]
prior: runs/homes_0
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
    fusion: film
    embedding: 32
    memory: 64
    state: 128
    sees_last_action: true
    recurrent: true
    nearest_phrasing: false
    bfloat16: true
    instruction: slots
    parts: null
    columns: 96
    bypass: 16
    odometry: true
model:
  class_path: lgrl.agents.ActorCritic
  init_args:
    learning_rate: 0.001
    final_learning_rate: 5.0e-05
    decay_steps: 276480
    amsgrad: false
    gamma: 0.95
    gae_lambda: 0.85
    clip: 0.2
    epochs: 1
    minibatches: 4
    entropy_weight: 0.02
    value_weight: 0.5
    reward_scale: 0.3
    normalise_advantages: true
    max_gradient_norm: 0.5
    optimizer: muon
    relabelled: 0.03
    muon_scale: 1.5
    least_entropy: 0.6
data:
  class_path: lgrl.data.Rollouts
  init_args:
    num_envs: 64
    rollout_steps: 16
    validate_every: 92160
    validation_episodes: 400
    test_episodes: 1000
    predict_episodes: 8
    word_noise: 0.0
curriculum:
  class_path: lgrl.training.together.Together
  init_args:
    success: 0.9
    slip: 0.01
    rehearsal: 0.6
    episodes_per_goal: 100
    earlier_episodes: 600
methods:
  gace:
    class_path: lgrl.methods.Gace
    init_args:
      weight: 0.4
      batch_size: 64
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
      weight: 0.0
      decay_steps: 150000
      guided: 0.4
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: -1
  num_sanity_val_steps: 0
  enable_model_summary: false
  log_every_n_steps: 1
phrasings: null
