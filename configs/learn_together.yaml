# The settings of `lgrl learn` where it teaches all new goals at once. They are laid over the prior's own.
steps: 276480
curriculum:
  class_path: lgrl.training.joint_curriculum.JointCurriculum
model: {learning_rate: 1e-3, final_learning_rate: 5e-5, decay_steps: 276480}
data: {validate_every: 92160}
methods:  # those of them that the prior has
  gace: {weight: 0.4, batch_size: 64}
  # The expert only walks to the new goals, so that GACE sees them. Its labels would undo what the agent has learned.
  imitation: {weight: 0, guided: 0.4, decay_steps: 150000}
