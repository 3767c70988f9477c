# "go to the red box next to the ball"
extends: attributes
missions:
  kinds: [relations]
  objects: 6
  new_pairs: [red ball, green pillar, blue mushroom, yellow box, purple cone, white hourglass]
rules: {max_steps: 30, reach: 0.9, wrong_target_reward: -1}
