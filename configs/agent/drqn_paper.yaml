# Recurrent DQN with the schedule, buffer and stopping rule of Hutsebaut-Buysse et al.
network:
  init_args: {fusion: concatenate}
model:
  class_path: lgrl.agents.Drqn
  init_args: {epsilon: 1, final_epsilon: 0.01, epsilon_steps: 1000000, stop_success: 0.95, stop_window: 100000}
data:
  class_path: lgrl.data.Replay
  init_args: {capacity: 500000, sequence_length: 8}
steps: 5000000
fixed_schedules: [model.epsilon_steps]  # the paper's, whatever the budget
