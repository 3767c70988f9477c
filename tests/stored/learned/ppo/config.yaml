format: 1
seed: 0
steps: 24576
until: null
backend: batched
goals: [shower, bed, toaster]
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
          wall: drywall_1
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
          looks: [{mesh: box_red, height: 1.0}]
          at: [4.4, 0.6]
        toaster:
          looks: [{mesh: box_blue, height: 1.0}]
          at: [4.4, 4.4]
        bathtub:
          looks: [{mesh: box_yellow, height: 1.0}]
          at: [0.6, 2.5]
        stove:
          looks: [{mesh: box_purple, height: 1.0}]
          at: [2.5, 4.5]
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
        wrong_target_reward: null
        timeout_reward: null
        distance: walking
    image_size: [16, 16]
    distance: null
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
    entropy_weight: 0.03
    value_weight: 0.5
    reward_scale: 0.1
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
phrasings:
  train:
    shower: [Find the toilet]
    bed: [Find the nightstand, Find the wardrobe]
  validation: {}
  test:
    others:
      shower: [Get the bathtub]
      bed: [Get the bed]
      toaster: [Get the microwave]
