# Recurrent DQN, tuned
network:
  init_args: {bfloat16: true}
model:
  class_path: lgrl.agents.Drqn
data:
  class_path: lgrl.data.Replay
  init_args: {overlap: true}
