# R1 with a yellow and a pink box too
task:
  class_path: lgrl.envs.arm.ArmTask
  init_args: {boxes: 5}
defaults: {agent: agent/sac}
steps: 160000
tuned:
  sac:
    model: {final_learning_rate: 2e-4, decay_steps: 160000}
    methods: {gace: {offset: 0}, ae: {weight: 10}}
