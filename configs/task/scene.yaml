# Your own level, which --scene FILE names, with the apartment's settings
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: apartment, image_size: [36, 48]}
defaults: {agent: agent/drqn, encoder: encoder/sentence}
steps: 300000
tuned:
  drqn:
    model: {final_learning_rate: 1e-4, decay_steps: 300000}
