config: task/v1
set: {steps: 2e5}
grid:
  method: [none, gdan]
  seed: [0, 1, 2]
