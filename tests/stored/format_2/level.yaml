extends: attributes
rooms:
  hall: {x: [0, 6], z: [0, 6]}
start: {x: [3, 3], z: [3, 3]}
missions: {kinds: [attributes], objects: 2, colours: [red, blue], shapes: [box, cone], sizes: [large]}
scatter: {x: [0.8, 5.2], z: [0.8, 5.2], from_start: 1.8, apart: 2.0}
rules: {max_steps: 20, reach: 0.9, wrong_target_reward: -1}
