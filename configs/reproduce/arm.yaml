# Kim et al.'s arm studies, for `lgrl reproduce arm`
grid:
  seed: [0, 1, 2]
runs:
  r1:
    config: [task/r1, encoder/vectors]
    set: &r1 {steps: 40960, data.validate_every: 2560, data.validation_episodes: 100}
    grid:
      method: [none, ae, curl, gace, gdan]
  sparse:
    config: [task/r1, encoder/vectors]
    set: {<<: *r1, task.reward: sparse}
    grid:
      method: [none, gace, gdan]
  r2:
    config: [task/r2, encoder/vectors]
    set: {steps: 51200, data.validate_every: 5120, data.validation_episodes: 100}
    grid:
      method: [none, gace, gdan, ae, curl]
  r3:
    config: [task/r3, encoder/vectors]
    set: {steps: 160000, data.validate_every: 16000, data.validation_episodes: 100}
    grid:
      method: [none, gace, gdan, ae, curl]
