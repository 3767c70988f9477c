# The household catalogue with its small objects on furniture, and without plinths. The objects are model-made, and the
# small ones are larger than life. The new pairs were fixed before any agent was trained.
extends: household
new_pairs:
  book: [counter]
  bottle: [bed]
  bowl: [sofa]
  candle: [desk]
  computer: [table]
  hairdryer: [armchair]
  kettle: [dresser]
  laptop: [workbench]
  microwave: [washer]
  mug: [bookshelf]
  newspaper: [toilet]
  pillow: [sink]
  plate: [desk]
  pot: [table]
  remote control: [bed]
  statue: [sofa]
  telephone: [counter]
  tissue box: [armchair]
  toaster: [bookshelf]
  toolbox: [sink]
  toothbrush: [dresser]
  trophy: [toilet]
  vase: [workbench]
overrides:
  armchair: {receptacle: true, surface: {size: [0.56, 0.5], at: [0, 0.48, 0.17]}}
  bed: {receptacle: true, surface: {size: [1.2, 0.9], at: [0, 0.56, 0.45]}}
  desk: {receptacle: true, surface: {size: [1.4, 0.6], at: [0, 0.8, 0]}}
  dresser: {receptacle: true}
  sink: {receptacle: true, surface: {size: [0.7, 0.3], at: [0, 0.87, 0.06]}}
  sofa: {receptacle: true, surface: {size: [1.4, 0.5], at: [0, 0.51, 0.14]}}
  table: {receptacle: true}
  toilet: {receptacle: true, surface: {size: [0.57, 0.2], at: [0, 0.95, -0.27]}}
  washer: {receptacle: true}
  workbench: {receptacle: true, surface: {size: [1.45, 0.5], at: [0, 0.9, 0.06]}}
  blender: {portable: true, scale: 0.85}
  bottle: {portable: true, scale: 0.8, rooms: [kitchen, garage], colours: [darkgreen, green]}
  candle: {portable: true, scale: 0.8, rooms: [living room, bathroom], colours: [ivory, crimson]}
  computer: {portable: true, scale: 0.8}
  hairdryer: {portable: true, scale: 0.85}
  kettle: {portable: true, colours: [teal, turquoise]}
  laptop: {portable: true, rooms: [office, bedroom]}
  microwave: {portable: true, scale: 0.85}
  mug: {portable: true, colours: [gold, yellow]}
  pot: {portable: true, scale: 0.85, colours: [chocolate, sienna]}
  printer: {portable: true, scale: 0.85}
  telephone: {portable: true, colours: [red]}
  toaster: {portable: true, scale: 0.9, colours: [silver, lightgray]}
  toolbox: {portable: true, scale: 0.9, colours: [orangered, darkorange]}
  toothbrush: {portable: true, scale: 0.8}
  trophy: {portable: true, scale: 0.85}
  vase: {portable: true, scale: 0.7, rooms: [living room, bedroom], colours: [blue, royalblue]}
objects:
  bookshelf:  # low enough to show what stands on it
    rooms: [living room, office]
    receptacle: true
    colours: [sienna, burlywood]
    parts:
      - {box: [0.05, 0.95, 0.42], at: [0.62, 0, 0], mirror: x}
      - {box: [1.2, 0.95, 0.04], at: [0, 0, -0.19]}
      - {box: [1.2, 0.08, 0.38], at: [0, 0, 0.02]}
      - {box: [1.2, 0.05, 0.38], at: [0, 0.48, 0.02]}
      - {box: [1.3, 0.05, 0.42], at: [0, 0.95, 0]}
      - {box: [0.14, 0.34, 0.3], at: [0.5, 0.08, 0.03], mirror: x, colour: red}
      - {box: [0.14, 0.3, 0.3], at: [0.32, 0.08, 0.03], mirror: x, colour: ivory}
      - {box: [0.14, 0.33, 0.3], at: [0.12, 0.08, 0.03], mirror: x, colour: green}
      - {box: [0.14, 0.35, 0.3], at: [0.42, 0.53, 0.03], mirror: x, colour: blue}
      - {box: [0.14, 0.3, 0.3], at: [0.22, 0.53, 0.03], mirror: x, colour: gold}
  counter:
    rooms: kitchen
    usual: true
    receptacle: true
    colours: [lightsteelblue, darkseagreen]
    parts:
      - {box: [1.3, 0.08, 0.52], at: [0, 0, -0.02], colour: black}
      - {box: [1.34, 0.72, 0.58], at: [0, 0.08, 0]}
      - {box: [1.4, 0.07, 0.64], at: [0, 0.8, 0], colour: "#303038"}
      - {box: [0.03, 0.7, 0.02], at: [0.225, 0.09, 0.295], mirror: x, colour: black}
      - {box: [0.22, 0.04, 0.03], at: [0.45, 0.68, 0.3], mirror: x, colour: white}
      - {box: [0.22, 0.04, 0.03], at: [0, 0.68, 0.3], colour: white}
  book:
    rooms: [office, bedroom, living room]
    portable: true
    colours: [maroon, darkred]
    parts:
      - {box: [0.4, 0.54, 0.03], at: [0, 0, 0.075], mirror: z}
      - {box: [0.03, 0.54, 0.12], at: [-0.185, 0, 0]}
      - {box: [0.35, 0.51, 0.12], at: [0.01, 0.015, 0], colour: ivory}
      - {box: [0.26, 0.12, 0.2], at: [0, 0.32, 0], colour: gold}
  bowl:
    rooms: [kitchen, living room]
    portable: true
    colours: [limegreen, yellowgreen]
    parts:
      - {cylinder: [0.24, 0.14, 0.24], top: 2}
      - {cylinder: [0.48, 0.15, 0.48], at: [0, 0.14, 0], top: 1.2}
      - {cylinder: [0.5, 0.01, 0.5], at: [0, 0.29, 0], colour: ivory}
  newspaper:
    rooms: [living room, garage]
    portable: true
    colours: [gainsboro, lightgray]
    parts:
      - {box: [0.58, 0.44, 0.2], top: 0.96}
      - {box: [0.5, 0.08, 0.22], at: [0, 0.32, 0], colour: black}
      - {box: [0.22, 0.2, 0.22], at: [-0.14, 0.06, 0], colour: dimgray}
      - {box: [0.22, 0.035, 0.22], at: [0.14, 0.21, 0], colour: black}
      - {box: [0.22, 0.035, 0.22], at: [0.14, 0.1, 0], colour: black}
  pillow:
    rooms: [bedroom, living room]
    portable: true
    colours: [violet, orchid]
    parts:
      - {box: [0.56, 0.21, 0.16], top: 1.12}
      - {box: [0.627, 0.21, 0.179], at: [0, 0.21, 0], top: 0.89}
      - {ball: [0.54, 0.4, 0.32], at: [0, 0.01, 0]}
  plate:
    rooms: kitchen
    portable: true
    colours: [dodgerblue, cornflowerblue]
    parts:
      - {box: [0.24, 0.05, 0.26], colour: saddlebrown}
      - {disc: [0.56, 0.56, 0.06], at: [0, 0.02, 0]}
      - {disc: [0.38, 0.38, 0.09], at: [0, 0.11, 0], colour: white}
  remote control:
    rooms: [living room, bedroom]
    portable: true
    colours: [black, "#202020"]
    parts:
      - {box: [0.26, 0.6, 0.12]}
      - {box: [0.12, 0.09, 0.15], at: [0, 0.47, 0], colour: red}
      - {box: [0.07, 0.08, 0.15], at: [0.06, 0.3, 0], mirror: x, colour: white}
      - {box: [0.07, 0.08, 0.15], at: [0.06, 0.14, 0], mirror: x, colour: white}
  statue:
    rooms: [living room, office]
    portable: true
    colours: [mediumaquamarine, mediumseagreen]
    parts:
      - {box: [0.32, 0.12, 0.28], colour: dimgray}
      - {box: [0.16, 0.38, 0.12], at: [0, 0.12, 0], top: 1.6}
      - {box: [0.08, 0.3, 0.08], at: [0.19, 0.42, 0], turn: [0, 0, -35], mirror: x}
      - {ball: [0.18, 0.2, 0.18], at: [0, 0.5, 0]}
  tissue box:
    rooms: [bathroom, bedroom]
    portable: true
    colours: [lightsalmon, salmon]
    parts:
      - {box: [0.52, 0.26, 0.32]}
      - {box: [0.53, 0.06, 0.33], at: [0, 0.09, 0], colour: purple}
      - {box: [0.14, 0.22, 0.06], at: [0, 0.26, 0], top: 2.2, colour: white}
