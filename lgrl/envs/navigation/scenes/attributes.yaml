# "go to the small red box". The new pairs were fixed before any agent was trained.
rooms:
  hall: {x: [0, 9], z: [0, 9], wall: concrete_1, floor: cardboard_3}
start: {x: [4.5, 4.5], z: [4.5, 4.5]}
missions:
  kinds: [attributes]
  objects: 5
  new_pairs: [red ball, green pillar, blue mushroom, yellow box, purple cone, white hourglass]
scatter: {x: [0.8, 8.2], z: [0.8, 8.2], from_start: 2.2, apart: 2.0}
agent: {step: 0.7, turn: 30}
rules: {max_steps: 30, reach: 0.9, wrong_target_reward: -1}
