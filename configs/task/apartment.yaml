# Three rooms off a corridor, with ten objects at fixed places (Hutsebaut-Buysse et al.)
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: apartment, image_size: [36, 48]}
defaults: {agent: agent/drqn, encoder: encoder/vectors}  # the paper's word vectors
steps: 300000
tuned:
  drqn:
    model: {final_learning_rate: 1e-4, decay_steps: 300000}
