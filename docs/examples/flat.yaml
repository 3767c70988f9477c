rooms:
  hall: {x: [0, 10], z: [4, 6.5]}
  lounge: {x: [0, 5], z: [0, 4], wall: brick_wall_1, floor: wood_planks_1}
  study: {x: [5, 10], z: [0, 4], wall: water_1, floor: marble_1}
doors:
  - {rooms: [hall, lounge], span: [1.5, 3.3]}
  - {rooms: [hall, study], span: [6.5, 8.3]}
objects:
  sofa: {at: [1, 1], mesh: box_red}
  plant: {at: [4, 1], mesh: tree, height: 1.6}
  desk: {at: [8.6, 1.2], mesh: office_desk, height: 1}
