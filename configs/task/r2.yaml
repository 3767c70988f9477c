# R1 with random checkered floors, seen and unseen
task:
  class_path: lgrl.envs.arm.ArmTask
  init_args: {boxes: 3, checkered: true}
defaults: {agent: agent/sac}
steps: 80000
tuned:
  sac:
    model: {final_learning_rate: 2e-4, decay_steps: 80000}
    methods: {gace: {offset: 0, weight: 0.5}, curl: {weight: 0.5}}
