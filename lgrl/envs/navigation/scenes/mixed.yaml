# All three other levels, and "go to the box that is not red"
extends: attributes
missions:
  kinds: [attributes, relations, order, negation]
  objects: 6
  new_pairs: [red ball, green pillar, blue mushroom, yellow box, purple cone, white hourglass]
rules: {max_steps: 50, reach: 0.9, wrong_target_reward: -1}
