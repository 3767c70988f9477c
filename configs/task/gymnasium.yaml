# Your own Gymnasium environment, which --env ID names
task:
  class_path: lgrl.envs.external.GymnasiumTask
defaults: {encoder: encoder/sentence}
steps: 500000
