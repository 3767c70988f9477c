# Our own, larger layout, with the apartment's rules. Three of its rooms are reached through others.
instruction: Go to the {}
rooms:
  hall: {x: [0, 17], z: [5.2, 7.7], wall: drywall_1, floor: wood_1}
  lounge: {x: [0, 6], z: [0, 5], wall: wood_2, floor: cardboard_4}
  study: {x: [6.2, 11], z: [0, 5], wall: grass_1, floor: wood_planks_1}
  garage: {x: [11.2, 17], z: [0, 5], wall: cinder_blocks_1, floor: asphalt_1}
  kitchen: {x: [0, 5], z: [7.9, 12.9], wall: brick_wall_1, floor: floor_tiles_white}
  laundry: {x: [5.2, 8.4], z: [7.9, 12.9], wall: slime_1, floor: concrete_3}
  bathroom: {x: [8.6, 12.3], z: [7.9, 12.9], wall: water_1, floor: marble_1}
  bedroom: {x: [12.5, 17], z: [7.9, 12.9], wall: door_steel_red, floor: cardboard_1}
doors:
  - {rooms: [lounge, hall], span: [2.1, 3.9]}
  - {rooms: [study, lounge], span: [1.6, 3.4]}
  - {rooms: [garage, hall], span: [13.2, 15]}
  - {rooms: [kitchen, hall], span: [1.6, 3.4]}
  - {rooms: [laundry, kitchen], span: [9.5, 11.3]}
  - {rooms: [bedroom, hall], span: [13.8, 15.6]}
  - {rooms: [bathroom, bedroom], span: [9.5, 11.3]}
start: {x: [0.5, 16.5], z: [5.7, 7.2]}
objects:
  sofa: {at: [0.8, 0.8], looks: [{mesh: box_red}]}
  television: {at: [3.4, 0.8], looks: [{mesh: box_grey}]}
  piano: {at: [0.8, 3.4], looks: [{mesh: ball_purple}]}
  desk: {at: [10.2, 0.8], looks: [{mesh: box_yellow}]}
  computer: {at: [8, 0.8], looks: [{mesh: ball_blue}]}
  bookshelf: {at: [10.2, 4.2], looks: [{mesh: box_purple}]}
  car: {at: [12, 0.8], looks: [{mesh: box_blue}]}
  bicycle: {at: [16.2, 0.8], looks: [{mesh: ball_red}]}
  toolbox: {at: [16.2, 3.4], looks: [{mesh: ball_yellow}]}
  stove: {at: [0.8, 12.1], looks: [{mesh: box_blue}]}
  fridge: {at: [0.8, 9.6], looks: [{mesh: box_green}]}
  toaster: {at: [3, 12.1], looks: [{mesh: ball_green}]}
  washer: {at: [7.6, 8.7], looks: [{mesh: box_grey}]}
  dryer: {at: [7.6, 12.1], looks: [{mesh: ball_red}]}
  shower: {at: [9.4, 8.7], looks: [{mesh: box_green}]}
  bathtub: {at: [9.4, 12.1], looks: [{mesh: ball_red}]}
  toilet: {at: [11.5, 12.1], looks: [{mesh: ball_yellow}]}
  bed: {at: [16.2, 12.1], looks: [{mesh: box_yellow}]}
  wardrobe: {at: [16.2, 9.6], looks: [{mesh: box_purple}]}
  nightstand: {at: [14, 12.1], looks: [{mesh: ball_blue}]}
agent: {step: 0.5, turn: 30, radius: 0.3}
rules: {max_steps: 500, reach: 1.2, solid: 0.7, distance: walking}
