# Recurrent A2C, the synchronous form of A3C
network:
  init_args: {bfloat16: true}
model:
  class_path: lgrl.agents.ActorCritic
  # Normalising a rollout that has no reward blows up noise, until the policy only turns on the spot.
  init_args: {clip: null, epochs: 1, minibatches: 1, normalise_advantages: false}
data:
  class_path: lgrl.data.Rollouts
  init_args: {num_envs: 32, rollout_steps: 8, overlap: true}
