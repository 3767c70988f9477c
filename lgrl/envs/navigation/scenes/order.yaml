# "go to the cone, then the pillar"
extends: attributes
missions:
  kinds: [order]
  objects: 5
  new_pairs: [red ball, green pillar, blue mushroom, yellow box, purple cone, white hourglass]
rules: {max_steps: 50, reach: 0.9, wrong_target_reward: -1}
