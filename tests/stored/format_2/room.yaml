rooms:
  room: {x: [0, 5], z: [0, 5], wall: stripes.png}
start: {x: [2.2, 2.8], z: [2.2, 2.8]}
objects:
  shower: {at: [0.6, 0.6], mesh: box_green, height: 1}
  bed: {at: [4.4, 0.6], mesh: pyramid.obj, height: 1}
  toaster: {at: [4.4, 4.4], mesh: box_blue, height: 1}
agent: {turn: 45}
rules: {max_steps: 15, wrong_target_reward: -1}
