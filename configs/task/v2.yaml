# V1 with random textures, seen and unseen
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: v2, image_size: [32, 48]}
steps: 1200000
tuned:
  ppo: &decay
    model: {final_learning_rate: 1e-4, decay_steps: 1200000}
  a2c: *decay
