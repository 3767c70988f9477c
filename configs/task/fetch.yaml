# Homes with a fourth action, interact: "put the mug on the sofa", "bring the book from the desk to the bed"
task:
  class_path: lgrl.envs.navigation.FetchTask
  init_args: {image_size: [32, 48]}
network:  # wider than in homes, as the agent must be sure of an object before it acts on it
  init_args:
    {fusion: film, instruction: slots, convolutions: [[32, 4, 4], [64, 3, 2]], columns: 160, bypass: 16, memory: 128, odometry: true}
steps: 5734400
tuned:
  ppo:
    model:  # without the floors on entropy and on an action's share, which would force random interactions
      {optimizer: muon, muon_scale: 1.5, learning_rate: 3.5e-3, final_learning_rate: 2e-4, decay_steps: 4915200, epochs: 1,
       minibatches: 8, gamma: 0.95, gae_lambda: 0.85, entropy_weight: 0.02, reward_scale: 0.3, least_entropy: 0, least_share: 0}
    data: {num_envs: 128, rollout_steps: 16, validate_every: 409600, overlap: false}
    methods:
      gace: {weight: 0.2, batch_size: 32, capacity: 60000}
      imitation: {weight: 0.5, decay_steps: 500000}
