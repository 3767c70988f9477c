# A hall and seven rooms, three of them behind others, with twenty objects
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: house, image_size: [36, 48]}
defaults: {agent: agent/drqn, encoder: encoder/vectors}
steps: 700000
tuned:
  drqn:
    model: {final_learning_rate: 1e-4, decay_steps: 700000}
    data: {validate_every: 51200}
