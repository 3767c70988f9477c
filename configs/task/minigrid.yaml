# MiniGrid's GoToDoor from pixels; --env ID picks another of its levels
task:
  class_path: lgrl.envs.external.MiniGridTask
defaults: {encoder: encoder/sentence}
network:
  init_args: {convolutions: [[32, 8, 8], [32, 3, 2]]}
steps: 200000
tuned:
  ppo: &tuned
    model: {final_learning_rate: 1e-4, decay_steps: 200000, reward_scale: 1}
  a2c: *tuned
