# Task V3 of Kim et al. (2021): a 12 m room with inner walls, and the objects shuffled over four places.
extends: [v1]
rooms:
  middle: {x: [0, 12], z: [4.8, 7.2], wall: concrete_1, floor: cardboard_3}
  north west: {x: [0, 5.9], z: [0, 4.6], wall: concrete_1, floor: cardboard_3}
  north east: {x: [6.1, 12], z: [0, 4.6], wall: concrete_1, floor: cardboard_3}
  south west: {x: [0, 5.9], z: [7.4, 12], wall: concrete_1, floor: cardboard_3}
  south east: {x: [6.1, 12], z: [7.4, 12], wall: concrete_1, floor: cardboard_3}
doors:
  - {rooms: [north west, middle], span: [0, 5]}
  - {rooms: [north east, middle], span: [7, 12]}
  - {rooms: [south west, middle], span: [0, 5]}
  - {rooms: [south east, middle], span: [7, 12]}
start: {x: [6, 6], z: [6, 6]}
scatter: null
places: [[4, 3.4], [8, 3.4], [4, 8.6], [8, 8.6]]
rules: {max_steps: 50, reach: 1.3, wrong_target_reward: -1, timeout_reward: -0.1}
