# An arm reaches the red, green or blue box (Kim et al., R1)
task:
  class_path: lgrl.envs.arm.ArmTask
  init_args: {boxes: 3}
defaults: {agent: agent/sac}
steps: 80000
tuned:
  sac:
    model: {final_learning_rate: 2e-4, decay_steps: 80000}
    methods: {gace: {offset: 0}, ae: {weight: 10}}
