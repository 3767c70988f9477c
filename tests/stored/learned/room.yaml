rooms:
  room: {x: [0, 5], z: [0, 5]}
start: {x: [2.2, 2.8], z: [2.2, 2.8]}
objects:
  shower: {at: [0.6, 0.6], mesh: box_green, height: 1}
  bed: {at: [4.4, 0.6], mesh: box_red, height: 1}
  toaster: {at: [4.4, 4.4], mesh: box_blue, height: 1}
  bathtub: {at: [0.6, 2.5], mesh: box_yellow, height: 1}
  stove: {at: [2.5, 4.5], mesh: box_purple, height: 1}
agent: {turn: 45}
rules: {max_steps: 15}
