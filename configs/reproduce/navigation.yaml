# Kim et al.'s navigation studies, for `lgrl reproduce navigation`
grid:
  seed: [0, 1, 2]
runs:
  a2c:
    config: [task/v1, encoder/vectors, agent/a2c]
    set: &v1 {steps: 500000, data.validate_every: 10240, data.validation_episodes: 200}
    grid:
      method: [none, vae, rad, gace, gdan]
  ppo:
    config: [task/v1, encoder/vectors, agent/ppo]
    set: *v1
    grid: &methods
      method: [none, gace, gdan]
  frozen:
    config: [task/v1, encoder/vectors, agent/a2c, method/gace]
    set: *v1
    grid:
      methods.gace.freeze_at: [50000, 100000]  # a tenth and a fifth of the budget
  authors:
    config: [task/v1, encoder/vectors, agent/a2c, network/paper]
    set:
      <<: *v1
      # Their learning rate is 7e-5, for updates that are a tenth the size of ours.
      model:
        {learning_rate: 7e-4, final_learning_rate: null, amsgrad: true, gamma: 0.99, gae_lambda: 1, reward_scale: 1,
         max_gradient_norm: 10}
    grid: *methods
  v2:
    config: [task/v2, encoder/vectors]
    set: {steps: 1200000}
    grid: *methods
  v3:
    config: [task/v3, encoder/vectors]
    set: {steps: 700000}
    grid: *methods
  v4:
    config: [task/v4, encoder/vectors]
    set: {steps: 2000000}
    grid: *methods
  # These need --maps.
  maps_v1: &maps {config: [task/visnav, encoder/vectors], set: &on_maps {steps: 409600, task.workers: 0}, grid: *methods}
  maps_v2: {<<: *maps, set: &floor {<<: *on_maps, steps: 512000, task.level: v2, task.observation: floor}}
  # Their episodes are twice as long, so these have the discount factor of task/v3.
  maps_v3: {<<: *maps, set: &large {<<: *floor, task.level: v3, model.gamma: 0.95}}
  maps_v4: {<<: *maps, set: {<<: *large, task.level: v4}}
