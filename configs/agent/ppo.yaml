# Recurrent PPO
network:
  init_args: {bfloat16: true}
model:
  class_path: lgrl.agents.ActorCritic
data:
  class_path: lgrl.data.Rollouts
  init_args: {overlap: true}
