config: task/v1
set: {steps: 128000, task.mission_sampler: my_task.EitherOfTwo}
grid: {seed: [0, 1, 2]}
runs:
  plain:
  mine:
    set: {methods.ending.class_path: my_method.PredictEnding}
