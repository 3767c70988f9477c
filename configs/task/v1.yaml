# One room, four classes of object at random places (Kim et al., V1)
task:
  class_path: lgrl.envs.navigation.NavigationTask
  init_args: {scene: v1, image_size: [32, 48]}
steps: 500000
tuned:
  ppo:
    model: {learning_rate: 2e-3, final_learning_rate: 1e-4, decay_steps: 500000, entropy_weight: 0.03}
  a2c:
    model: {final_learning_rate: 1e-4, decay_steps: 500000}
    methods: {gace: {weight: 0.02}, vae: {weight: 0.01}, rad: {shift: 1}}
