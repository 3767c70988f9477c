# The apartment of Hutsebaut-Buysse et al. (2020). docs/tasks.md says which settings are the paper's.
instruction: Go to the {}
rooms:
  corridor: {x: [0, 18], z: [5.2, 7.7], wall: drywall_1, floor: wood_1}
  bathroom: {x: [0, 5.8], z: [0, 5], wall: water_1, floor: marble_1}
  kitchen: {x: [6.1, 11.9], z: [0, 5], wall: brick_wall_1, floor: floor_tiles_white}
  bedroom: {x: [12.2, 18], z: [0, 5], wall: cardboard_1, floor: wood_planks_1}
doors:
  - {rooms: [bathroom, corridor], span: [2, 3.8]}
  - {rooms: [kitchen, corridor], span: [8.1, 9.9]}
  - {rooms: [bedroom, corridor], span: [14.2, 16]}
start: {x: [0.5, 17.5], z: [5.7, 7.2]}
objects:
  shower: {at: [0.8, 0.8], looks: [{mesh: box_green}]}
  bathtub: {at: [5, 0.8], looks: [{mesh: ball_red}]}
  toilet: {at: [0.8, 3.4], looks: [{mesh: ball_yellow}]}
  stove: {at: [6.9, 0.8], looks: [{mesh: box_blue}]}
  toaster: {at: [9, 0.8], looks: [{mesh: ball_green}]}
  table: {at: [11.1, 3.4], looks: [{mesh: box_yellow}]}
  microwave: {at: [11.1, 0.8], looks: [{mesh: ball_purple}]}
  bed: {at: [15.1, 0.8], looks: [{mesh: box_red}]}
  wardrobe: {at: [13, 3], looks: [{mesh: box_purple}]}
  nightstand: {at: [17.2, 0.8], looks: [{mesh: ball_blue}]}
agent: {step: 0.5, turn: 30, radius: 0.3}
rules: {max_steps: 500, reach: 1.2, solid: 0.7, distance: walking}
