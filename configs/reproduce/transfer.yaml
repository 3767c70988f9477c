# Hutsebaut-Buysse et al.'s studies, for `lgrl reproduce transfer`
config: [task/apartment, agent/drqn]
grid:
  seed: [0, 1, 2, 3, 4]
runs:
  prior:
    set: &four {goals: [shower, toilet, bed, toaster], steps: 300000, data.validation_episodes: 120}
  scratch:
    set: &bathtub
      {goals: [bathtub], steps: 81920, model.epsilon_steps: 50000, model.final_epsilon: 0.01,
       data.validate_every: 5120, data.validation_episodes: 40, data.test_episodes: 200}
  rule:
    prior: prior
    config: method/transfer
    set: *bathtub
    grid:
      methods.transfer.prior_goal: [shower, toilet, bed, toaster]
  encoder:
    set: *four
    grid:
      seed: [0, 1, 2]
      encoder: [onehot, sentence]
  size:
    set:
      {steps: 1000000, until: 0.95, model.decay_steps: 600000, model.epsilon_steps: 50000, data.validate_every: 20480,
       data.validation_episodes: 100, data.test_episodes: 200}
    grid:
      seed: [0, 1, 2]
      goals:
        - [shower]
        - [shower, bed]
        - [shower, toilet, bed, toaster]
        - null  # all ten
  pairs:
    prior: prior
    config: method/transfer
    set:
      steps: 6144
      methods: {transfer: {warm_start: true, alpha: 0}}
      network: {bfloat16: false}
      model:
        {learning_rate: 3e-4, final_learning_rate: null, epsilon: 0.4, final_epsilon: 0.4, greedy_envs: 0.5,
         n_steps: 1, target_every: 5}
      data:
        {num_envs: 16, batch_size: 16, steps_per_update: 8, learning_starts: 256, capacity: 8192,
         validate_every: 1024, validation_episodes: 20, test_episodes: 20}
    grid:
      seed: [0, 1]
      goals: [bathtub, wardrobe, nightstand, stove, table, microwave]
      methods.transfer.prior_goal: [shower, toilet, bed, toaster]
