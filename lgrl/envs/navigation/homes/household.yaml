# The built-in catalogue. Its objects are model-made. Small ones are larger than life, so that they show in a frame
# of 32×48 pixels. The held-out kinds were fixed before any agent was trained.
rooms:
  kitchen: {walls: [white_1, brick_wall_1, drywall_1], floors: [floor_tiles_bw_1, floor_tiles_white]}
  bathroom: {walls: [floor_tiles_white, water_1, marble_2], floors: [marble_1, floor_tiles_white]}
  bedroom: {walls: [stucco_1, cardboard_4, drywall_1], floors: [cardboard_1, wood_2]}
  living room: {walls: [brick_wall_1, wood_2, stucco_1], floors: [wood_1, wood_planks_1]}
  office: {walls: [drywall_1, white_1, concrete_2], floors: [concrete_4, wood_1], ceilings: ceiling_tiles_1}
  garage: {walls: [cinder_blocks_1, concrete_1], floors: [asphalt_1, concrete_3], ceilings: concrete_2}
objects:
  stove:
    rooms: kitchen
    usual: true
    colours: [white, silver, wheat]
    parts:
      - {box: [0.8, 0.85, 0.65]}
      - {box: [0.8, 0.2, 0.08], at: [0, 0.85, -0.285]}
      - {box: [0.62, 0.4, 0.02], at: [0, 0.18, 0.33], colour: black}
      - {box: [0.62, 0.04, 0.05], at: [0, 0.62, 0.35], colour: gray}
      - {cylinder: [0.24, 0.03, 0.22], at: [0.19, 0.85, 0.17], mirror: x, colour: black}
      - {cylinder: [0.24, 0.03, 0.22], at: [0.19, 0.85, -0.1], mirror: x, colour: orangered}
      - {box: [0.06, 0.06, 0.04], at: [0.27, 0.73, 0.34], mirror: x, colour: black}
      - {box: [0.06, 0.06, 0.04], at: [0.1, 0.73, 0.34], mirror: x, colour: black}
  fridge:
    rooms: kitchen
    colours: [white, silver, lightblue]
    parts:
      - {box: [0.8, 1.85, 0.7]}
      - {box: [0.81, 0.04, 0.71], at: [0, 1.2, 0], colour: black}
      - {box: [0.05, 0.45, 0.06], at: [-0.3, 0.65, 0.38], colour: dimgray}
      - {box: [0.05, 0.28, 0.06], at: [-0.3, 1.32, 0.38], colour: dimgray}
  toaster:
    rooms: kitchen
    on_stand: true
    colours: [silver, red, lightgray]
    parts:
      - {box: [0.58, 0.05, 0.38], colour: black}
      - {box: [0.55, 0.28, 0.36], at: [0, 0.05, 0], top: 0.92}
      - {box: [0.42, 0.02, 0.09], at: [0, 0.33, 0.08], mirror: z, colour: black}
      - {box: [0.34, 0.18, 0.04], at: [0, 0.33, 0.08], mirror: z, colour: goldenrod}
      - {box: [0.09, 0.04, 0.1], at: [0.31, 0.22, 0], colour: black}
  microwave:
    rooms: kitchen
    on_stand: true
    colours: [white, silver]
    parts:
      - {box: [0.8, 0.45, 0.5]}
      - {box: [0.5, 0.32, 0.02], at: [-0.1, 0.065, 0.255], colour: black}
      - {box: [0.14, 0.07, 0.02], at: [0.29, 0.31, 0.255], colour: limegreen}
      - {disc: [0.1, 0.1, 0.04], at: [0.29, 0.12, 0.265], colour: dimgray}
  table:
    rooms: [kitchen, living room]
    free_standing: true
    colours: [sienna, peru, burlywood]
    parts:
      - {box: [1.4, 0.08, 0.85], at: [0, 0.7, 0]}
      - {box: [0.09, 0.7, 0.09], at: [0.6, 0, 0.33], mirror: xz}
  kettle:
    rooms: kitchen
    on_stand: true
    colours: [red, teal, silver]
    parts:
      - {cylinder: [0.46, 0.3, 0.46], top: 0.65}
      - {cylinder: [0.08, 0.06, 0.08], at: [0, 0.3, 0], colour: black}
      - {cylinder: [0.11, 0.3, 0.11], at: [0.27, 0.06, 0], top: 0.5, turn: [0, 0, -45]}
      - {ring: [0.38, 0.46, 0.05], at: [0, 0.08, 0], colour: black}
  pot:
    rooms: kitchen
    on_stand: true
    colours: [chocolate, dimgray, royalblue]
    parts:
      - {cylinder: [0.52, 0.32, 0.52]}
      - {cylinder: [0.56, 0.07, 0.56], at: [0, 0.32, 0], top: 0.3, colour: silver}
      - {cylinder: [0.09, 0.07, 0.09], at: [0, 0.39, 0], colour: black}
      - {box: [0.13, 0.04, 0.16], at: [0.31, 0.24, 0], mirror: x, colour: black}
  bottle:
    rooms: kitchen
    on_stand: true
    colours: [darkgreen, green, maroon]
    parts:
      - {cylinder: [0.24, 0.42, 0.24]}
      - {cylinder: [0.25, 0.2, 0.25], at: [0, 0.1, 0], colour: ivory}
      - {cylinder: [0.24, 0.12, 0.24], at: [0, 0.42, 0], top: 0.35}
      - {cylinder: [0.085, 0.18, 0.085], at: [0, 0.54, 0]}
      - {cylinder: [0.09, 0.07, 0.09], at: [0, 0.72, 0], colour: gold}
  mug:
    rooms: [kitchen, office]
    on_stand: true
    colours: [gold, hotpink, dodgerblue]
    parts:
      - {cylinder: [0.36, 0.42, 0.36]}
      - {cylinder: [0.3, 0.02, 0.3], at: [0, 0.41, 0], colour: "#3a1d0b"}
      - {ring: [0.3, 0.3, 0.08], at: [0.2, 0.06, 0]}
  sink:
    rooms: [kitchen, bathroom]
    colours: [white, ivory]
    parts:
      - {cylinder: [0.24, 0.62, 0.24], at: [0, 0, -0.05]}
      - {box: [0.55, 0.24, 0.4], at: [0, 0.62, 0], top: 1.4}
      - {box: [0.58, 0.02, 0.34], at: [0, 0.85, 0.04], colour: lightskyblue}
      - {box: [0.05, 0.3, 0.05], at: [0, 0.86, -0.21], colour: gray}
      - {box: [0.05, 0.05, 0.22], at: [0, 1.11, -0.1], colour: gray}
      - {box: [0.07, 0.08, 0.07], at: [0.16, 0.86, -0.21], colour: blue}
      - {box: [0.07, 0.08, 0.07], at: [-0.16, 0.86, -0.21], colour: red}
  stool:
    rooms: [kitchen, garage]
    free_standing: true
    colours: [red, black, orange]
    parts:
      - {cylinder: [0.5, 0.1, 0.5], at: [0, 0.72, 0]}
      - {box: [0.05, 0.74, 0.05], at: [0.17, 0, 0.17], turn: [-7, 0, 7], mirror: xz, colour: burlywood}
      - {box: [0.38, 0.04, 0.04], at: [0, 0.25, 0.18], mirror: z, colour: burlywood}
  blender:
    rooms: kitchen
    on_stand: true
    held_out: true
    colours: [red, silver, black]
    parts:
      - {box: [0.36, 0.22, 0.34], top: 0.7}
      - {disc: [0.09, 0.09, 0.05], at: [0, 0.06, 0.16], colour: white}
      - {cylinder: [0.2, 0.24, 0.2], at: [0, 0.22, 0], top: 1.35, colour: hotpink}
      - {cylinder: [0.27, 0.16, 0.27], at: [0, 0.46, 0], top: 1.2, colour: lightcyan}
      - {cylinder: [0.34, 0.05, 0.34], at: [0, 0.62, 0], colour: black}
      - {ring: [0.22, 0.3, 0.05], at: [0.15, 0.3, 0], colour: lightgray}
  toilet:
    rooms: bathroom
    usual: true
    colours: [white, ivory]
    parts:
      - {cylinder: [0.32, 0.42, 0.44], at: [0, 0, 0.12], top: 1.45}
      - {ring: [0.5, 0.66, 0.06], at: [0, 0.12, 0.13], turn: [90, 0, 0]}
      - {cylinder: [0.38, 0.02, 0.5], at: [0, 0.415, 0.13], colour: skyblue}
      - {box: [0.52, 0.52, 0.22], at: [0, 0.38, -0.3]}
      - {box: [0.57, 0.05, 0.26], at: [0, 0.9, -0.3]}
      - {box: [0.1, 0.04, 0.04], at: [-0.16, 0.78, -0.18], colour: gray}
  shower:
    rooms: bathroom
    colours: [paleturquoise, lightskyblue]
    parts:
      - {box: [0.95, 0.14, 0.95], colour: white}
      - {box: [0.95, 1.95, 0.04], at: [0, 0.14, -0.455]}
      - {box: [0.04, 1.95, 0.91], at: [-0.455, 0.14, 0.02]}
      - {box: [0.05, 1.05, 0.05], at: [0, 0.9, -0.4], colour: dimgray}
      - {box: [0.05, 0.05, 0.4], at: [0, 1.92, -0.22], colour: dimgray}
      - {cylinder: [0.36, 0.1, 0.36], at: [0, 1.82, 0], top: 0.3, colour: dimgray}
      - {box: [0.025, 1.3, 0.025], at: [0.14, 0.45, 0.08], turn: [0, 0, 4], mirror: xz, colour: dodgerblue}
  bathtub:
    rooms: bathroom
    colours: [white, mistyrose]
    parts:
      - {cylinder: [1.4, 0.52, 0.66], at: [0, 0.14, 0], top: 1.25}
      - {cylinder: [1.5, 0.02, 0.64], at: [0, 0.655, 0], colour: deepskyblue}
      - {box: [0.1, 0.16, 0.1], at: [0.42, 0, 0.17], mirror: xz, colour: goldenrod}
      - {box: [0.05, 0.3, 0.05], at: [-0.8, 0.66, 0], colour: gray}
      - {box: [0.24, 0.05, 0.05], at: [-0.7, 0.92, 0], colour: gray}
  washer:
    rooms: [bathroom, garage]
    colours: [white, gainsboro]
    parts:
      - {box: [0.72, 0.95, 0.66]}
      - {disc: [0.54, 0.54, 0.04], at: [0, 0.16, 0.34], colour: gray}
      - {disc: [0.42, 0.42, 0.04], at: [0, 0.22, 0.36], colour: navy}
      - {box: [0.24, 0.08, 0.02], at: [-0.18, 0.8, 0.335], colour: black}
      - {box: [0.08, 0.08, 0.04], at: [0.22, 0.8, 0.34], colour: dimgray}
  mirror:
    rooms: [bathroom, bedroom]
    colours: [goldenrod, saddlebrown]
    parts:
      - {disc: [0.75, 1.45, 0.06], at: [0, 0.3, 0]}
      - {disc: [0.6, 1.27, 0.04], at: [0, 0.39, 0.03], colour: lightcyan}
      - {box: [0.04, 0.5, 0.02], at: [-0.06, 0.85, 0.06], turn: [0, 0, -30], colour: white}
      - {box: [0.05, 1.05, 0.05], at: [0.4, 0, 0], mirror: x}
      - {box: [0.07, 0.06, 0.45], at: [0.4, 0, 0], mirror: x}
  toothbrush:
    rooms: bathroom
    on_stand: true
    colours: [magenta, limegreen, blue]
    parts:
      - {cylinder: [0.24, 0.28, 0.24], top: 1.2, colour: lightblue}
      - {box: [0.07, 0.75, 0.05], at: [0.04, 0.05, 0], turn: [0, 0, -12]}
      - {box: [0.11, 0.19, 0.05], at: [0.02, 0.62, 0], turn: [0, 0, -12], colour: white}
  hairdryer:
    rooms: bathroom
    on_stand: true
    colours: [deeppink, purple]
    parts:
      - {box: [0.11, 0.38, 0.09], at: [-0.12, 0, 0], turn: [0, 0, -10]}
      - {ball: [0.3, 0.28, 0.26], at: [-0.1, 0.31, 0]}
      - {rod: [0.34, 0.22, 0.22], at: [0.1, 0.34, 0], top: 0.75}
      - {rod: [0.12, 0.17, 0.17], at: [0.32, 0.365, 0], top: 0.7, colour: black}
  plunger:
    rooms: bathroom
    colours: [red, firebrick]
    parts:
      - {cylinder: [0.46, 0.12, 0.46], top: 0.85}
      - {cylinder: [0.39, 0.14, 0.39], at: [0, 0.12, 0], top: 0.3}
      - {cylinder: [0.07, 0.85, 0.07], at: [0, 0.26, 0], colour: burlywood}
  basket:
    rooms: [bathroom, bedroom]
    colours: [burlywood, tan]
    parts:
      - {cylinder: [0.55, 0.5, 0.46], top: 1.35}
      - {cylinder: [0.64, 0.05, 0.54], at: [0, 0.14, 0], colour: sienna}
      - {cylinder: [0.72, 0.05, 0.61], at: [0, 0.32, 0], colour: sienna}
      - {cylinder: [0.66, 0.02, 0.54], at: [0, 0.495, 0], colour: saddlebrown}
      - {ring: [0.68, 0.85, 0.07], at: [0, 0.1, 0]}
  bucket:
    rooms: [bathroom, garage]
    colours: [yellow, dodgerblue, orangered]
    parts:
      - {cylinder: [0.42, 0.58, 0.42], top: 1.4}
      - {cylinder: [0.5, 0.02, 0.5], at: [0, 0.575, 0], colour: lightblue}
      - {ring: [0.6, 0.6, 0.03], at: [0, 0.27, 0], colour: dimgray}
  towel:
    rooms: bathroom
    held_out: true
    colours: [salmon, turquoise, plum]
    parts:
      - {box: [0.05, 1.2, 0.05], at: [0.42, 0, 0], mirror: x, colour: silver}
      - {box: [0.06, 0.05, 0.4], at: [0.42, 0, 0], mirror: x, colour: silver}
      - {box: [0.84, 0.04, 0.04], at: [0, 1.13, 0], colour: silver}
      - {box: [0.6, 0.8, 0.1], at: [0, 0.4, 0]}
      - {box: [0.61, 0.06, 0.12], at: [0, 0.48, 0], colour: white}
      - {box: [0.61, 0.03, 0.12], at: [0, 0.59, 0], colour: white}
  bed:
    rooms: bedroom
    usual: true
    colours: [royalblue, crimson, seagreen]
    parts:
      - {box: [1.3, 0.3, 1.85], colour: saddlebrown}
      - {box: [1.3, 1.05, 0.08], at: [0, 0, -0.965], colour: saddlebrown}
      - {box: [1.24, 0.2, 1.8], at: [0, 0.3, 0], colour: white}
      - {box: [1.32, 0.28, 1.3], at: [0, 0.28, 0.29]}
      - {box: [0.5, 0.15, 0.34], at: [0.3, 0.5, -0.7], top: 0.8, mirror: x, colour: white}
  wardrobe:
    rooms: bedroom
    colours: [sienna, peru, saddlebrown]
    parts:
      - {box: [1.2, 1.85, 0.6], at: [0, 0.12, 0]}
      - {box: [1.32, 0.08, 0.68], at: [0, 1.97, 0]}
      - {box: [0.1, 0.12, 0.56], at: [0.52, 0, 0], mirror: x}
      - {box: [0.03, 1.75, 0.02], at: [0, 0.17, 0.305], colour: black}
      - {box: [0.05, 0.22, 0.05], at: [0.1, 0.95, 0.32], mirror: x, colour: gold}
  nightstand:
    rooms: bedroom
    colours: [peru, burlywood, sienna]
    parts:
      - {box: [0.55, 0.36, 0.45], at: [0, 0.24, 0]}
      - {box: [0.06, 0.24, 0.06], at: [0.23, 0, 0.18], mirror: xz}
      - {box: [0.45, 0.2, 0.02], at: [0, 0.33, 0.23], colour: wheat}
      - {box: [0.06, 0.06, 0.04], at: [0, 0.4, 0.25], colour: black}
      - {cylinder: [0.06, 0.16, 0.06], at: [0, 0.6, 0], colour: dimgray}
      - {cylinder: [0.28, 0.18, 0.28], at: [0, 0.76, 0], top: 0.55, colour: lightyellow}
  dresser:
    rooms: bedroom
    colours: [saddlebrown, darkolivegreen, slategray]
    parts:
      - {box: [1.2, 0.95, 0.5]}
      - {box: [1.08, 0.23, 0.03], at: [0, 0.08, 0.26], colour: wheat}
      - {box: [1.08, 0.23, 0.03], at: [0, 0.37, 0.26], colour: wheat}
      - {box: [1.08, 0.23, 0.03], at: [0, 0.66, 0.26], colour: wheat}
      - {box: [0.12, 0.04, 0.04], at: [0.28, 0.18, 0.29], mirror: x, colour: black}
      - {box: [0.12, 0.04, 0.04], at: [0.28, 0.47, 0.29], mirror: x, colour: black}
      - {box: [0.12, 0.04, 0.04], at: [0.28, 0.76, 0.29], mirror: x, colour: black}
  teddy bear:
    rooms: bedroom
    colours: [chocolate, goldenrod]
    parts:
      - {ball: [0.52, 0.58, 0.44]}
      - {ball: [0.42, 0.38, 0.38], at: [0, 0.52, 0]}
      - {disc: [0.16, 0.16, 0.07], at: [0.17, 0.82, 0], mirror: x}
      - {box: [0.15, 0.11, 0.1], at: [0, 0.61, 0.17], colour: wheat}
      - {box: [0.045, 0.045, 0.05], at: [0.08, 0.74, 0.15], mirror: x, colour: black}
      - {box: [0.3, 0.13, 0.13], at: [0.3, 0.35, 0.05], turn: [0, 0, -25], mirror: x}
      - {box: [0.17, 0.18, 0.36], at: [0.2, 0, 0.22], turn: [0, 20, 0], mirror: x}
  suitcase:
    rooms: bedroom
    colours: [purple, darkorange, teal]
    parts:
      - {box: [0.56, 0.76, 0.3], at: [0, 0.08, 0]}
      - {box: [0.05, 0.77, 0.32], at: [0.15, 0.08, 0], mirror: x, colour: black}
      - {box: [0.09, 0.08, 0.2], at: [0.2, 0, 0], mirror: x, colour: black}
      - {box: [0.03, 0.35, 0.03], at: [0.13, 0.84, -0.1], mirror: x, colour: silver}
      - {box: [0.31, 0.05, 0.05], at: [0, 1.19, -0.1], colour: black}
  lamp:
    rooms: [bedroom, living room, office]
    colours: [yellow, khaki, orange]
    parts:
      - {cylinder: [0.42, 0.05, 0.42], colour: black}
      - {cylinder: [0.06, 1.2, 0.06], at: [0, 0.05, 0], colour: black}
      - {cylinder: [0.62, 0.42, 0.62], at: [0, 1.22, 0], top: 0.55}
  chair:
    rooms: [bedroom, kitchen, office]
    free_standing: true
    colours: [sienna, forestgreen, firebrick]
    parts:
      - {box: [0.52, 0.07, 0.52], at: [0, 0.46, 0]}
      - {box: [0.06, 0.46, 0.06], at: [0.22, 0, 0.22], mirror: x}
      - {box: [0.06, 1.05, 0.06], at: [0.22, 0, -0.23], mirror: x}
      - {box: [0.4, 0.3, 0.04], at: [0, 0.73, -0.23]}
  fan:
    rooms: [bedroom, office]
    colours: [deepskyblue, aquamarine]
    parts:
      - {cylinder: [0.45, 0.06, 0.45], colour: white}
      - {box: [0.06, 1.05, 0.06], at: [0, 0.06, -0.06], colour: white}
      - {ring: [0.72, 0.72, 0.08], at: [0, 0.75, 0.03], colour: white}
      - {box: [0.54, 0.15, 0.03], at: [0, 1.035, 0.03], turn: [0, 0, 35]}
      - {box: [0.54, 0.15, 0.03], at: [0, 1.035, 0.04], turn: [0, 0, 125]}
      - {box: [0.1, 0.1, 0.12], at: [0, 1.06, 0.02], colour: dimgray}
  crib:
    rooms: bedroom
    held_out: true
    colours: [white, pink, lightblue]
    parts:
      - {box: [0.06, 1.05, 0.68], at: [0.6, 0, 0], mirror: x}
      - {box: [1.14, 0.14, 0.62], at: [0, 0.3, 0], colour: lemonchiffon}
      - {box: [1.14, 0.05, 0.05], at: [0, 0.92, 0.31], mirror: z}
      - {box: [0.05, 0.5, 0.04], at: [0.12, 0.42, 0.31], mirror: xz}
      - {box: [0.05, 0.5, 0.04], at: [0.36, 0.42, 0.31], mirror: xz}
  sofa:
    rooms: living room
    usual: true
    colours: [darkred, steelblue, olivedrab]
    parts:
      - {box: [1.5, 0.3, 0.75], at: [0, 0.06, 0.02]}
      - {box: [1.5, 0.85, 0.22], at: [0, 0.06, -0.3]}
      - {box: [0.2, 0.6, 0.82], at: [0.85, 0.06, 0], mirror: x}
      - {box: [0.72, 0.15, 0.6], at: [0.375, 0.36, 0.11], top: 0.93, mirror: x}
      - {box: [0.32, 0.32, 0.1], at: [0.53, 0.5, -0.12], turn: [-15, 0, 0], mirror: x, colour: wheat}
      - {box: [1.7, 0.06, 0.65], colour: black}
  television:
    rooms: living room
    colours: [dodgerblue, mediumturquoise]
    parts:
      - {box: [1.2, 0.42, 0.42], colour: saddlebrown}
      - {box: [0.3, 0.12, 0.15], at: [0, 0.42, 0], colour: black}
      - {box: [1.35, 0.8, 0.07], at: [0, 0.54, 0], colour: black}
      - {box: [1.22, 0.45, 0.02], at: [0, 0.83, 0.04]}
      - {box: [1.22, 0.22, 0.02], at: [0, 0.61, 0.04], colour: green}
  armchair:
    rooms: living room
    free_standing: true
    colours: [goldenrod, mediumpurple, coral]
    parts:
      - {box: [0.56, 0.36, 0.7], at: [0, 0.12, 0.05]}
      - {box: [0.76, 1.0, 0.2], at: [0, 0.12, -0.32], turn: [-6, 0, 0]}
      - {box: [0.17, 0.56, 0.76], at: [0.365, 0.12, 0.02], mirror: x}
      - {box: [0.08, 0.12, 0.08], at: [0.35, 0, 0.3], mirror: xz, colour: black}
  piano:
    rooms: living room
    colours: [black, "#301408"]
    parts:
      - {box: [1.45, 1.3, 0.36], at: [0, 0, -0.15]}
      - {box: [1.45, 0.12, 0.34], at: [0, 0.62, 0.2]}
      - {box: [1.33, 0.05, 0.3], at: [0, 0.73, 0.21], colour: white}
      - {box: [0.05, 0.04, 0.17], at: [0.08, 0.78, 0.14], mirror: x, colour: black}
      - {box: [0.05, 0.04, 0.17], at: [0.3, 0.78, 0.14], mirror: x, colour: black}
      - {box: [0.05, 0.04, 0.17], at: [0.5, 0.78, 0.14], mirror: x, colour: black}
      - {box: [0.08, 0.62, 0.08], at: [0.66, 0, 0.31], mirror: x}
      - {box: [0.4, 0.27, 0.02], at: [0, 0.93, 0.045], colour: ivory}
  guitar:
    rooms: [living room, bedroom]
    colours: [darkorange, orangered]
    parts:
      - {disc: [0.56, 0.5, 0.14], at: [0, 0.03, 0]}
      - {disc: [0.42, 0.38, 0.13], at: [0, 0.4, 0]}
      - {disc: [0.16, 0.16, 0.02], at: [0, 0.44, 0.075], colour: black}
      - {box: [0.08, 0.62, 0.06], at: [0, 0.63, 0.05], colour: "#3a1d0b"}
      - {box: [0.13, 0.18, 0.05], at: [0, 1.25, 0.05]}
      - {box: [0.18, 0.04, 0.02], at: [0, 0.2, 0.075], colour: black}
      - {box: [0.4, 0.04, 0.36], colour: black}
  plant:
    rooms: [living room, office]
    free_standing: true
    colours: [forestgreen, limegreen]
    parts:
      - {cylinder: [0.34, 0.4, 0.34], top: 1.35, colour: chocolate}
      - {box: [0.17, 1.0, 0.1], at: [0, 0.4, 0], top: 0.1}
      - {box: [0.18, 0.8, 0.1], at: [0.21, 0.36, 0], top: 0.1, turn: [0, 0, -26], mirror: x}
      - {box: [0.1, 0.8, 0.18], at: [0, 0.36, 0.21], top: 0.1, turn: [26, 0, 0], mirror: z}
      - {box: [0.14, 0.9, 0.14], at: [0.1, 0.38, 0.1], top: 0.1, turn: [10, 0, -10], mirror: xz}
  vase:
    rooms: living room
    on_stand: true
    colours: [blue, turquoise]
    parts:
      - {ball: [0.38, 0.4, 0.38]}
      - {cylinder: [0.13, 0.2, 0.13], at: [0, 0.35, 0], top: 1.7}
      - {box: [0.025, 0.3, 0.025], at: [0.08, 0.52, 0], turn: [0, 0, -20], mirror: x, colour: green}
      - {box: [0.025, 0.36, 0.025], at: [0, 0.53, 0], colour: green}
      - {box: [0.09, 0.12, 0.09], at: [0.15, 0.79, 0], top: 1.6, mirror: x, colour: red}
      - {box: [0.09, 0.12, 0.09], at: [0, 0.88, 0], top: 1.6, colour: yellow}
  aquarium:
    rooms: living room
    colours: [aqua, deepskyblue]
    parts:
      - {box: [1.0, 0.65, 0.45], colour: black}
      - {box: [1.0, 0.56, 0.44], at: [0, 0.72, 0]}
      - {box: [1.0, 0.07, 0.44], at: [0, 0.65, 0], colour: khaki}
      - {box: [1.02, 0.05, 0.46], at: [0, 1.28, 0], colour: black}
      - {disc: [0.24, 0.13, 0.47], at: [0.14, 0.99, 0], colour: orangered}
      - {box: [0.1, 0.1, 0.47], at: [-0.01, 1.005, 0], turn: [0, 0, 45], colour: orangered}
      - {box: [0.06, 0.36, 0.47], at: [-0.32, 0.72, 0], colour: green}
  candle:
    rooms: living room
    on_stand: true
    colours: [ivory, crimson]
    parts:
      - {cylinder: [0.36, 0.06, 0.36], colour: goldenrod}
      - {cylinder: [0.17, 0.45, 0.17], at: [0, 0.06, 0]}
      - {ball: [0.13, 0.24, 0.13], at: [0, 0.53, 0], colour: orange}
  umbrella:
    rooms: living room
    colours: [red, navy, darkviolet]
    parts:
      - {cylinder: [0.95, 0.2, 0.95], at: [0, 0.95, 0], top: 0.65}
      - {cylinder: [0.62, 0.12, 0.62], at: [0, 1.15, 0], top: 0}
      - {box: [0.04, 1.35, 0.04], colour: black}
      - {box: [0.18, 0.05, 0.05], at: [0.07, 0, 0], colour: saddlebrown}
      - {box: [0.05, 0.16, 0.05], at: [0.16, 0, 0], colour: saddlebrown}
  clock:
    rooms: [living room, bedroom]
    colours: [saddlebrown, maroon]
    parts:
      - {box: [0.42, 1.35, 0.3]}
      - {box: [0.6, 0.6, 0.34], at: [0, 1.35, 0]}
      - {disc: [0.52, 0.52, 0.02], at: [0, 1.39, 0.18], colour: white}
      - {box: [0.035, 0.22, 0.02], at: [0, 1.64, 0.2], colour: black}
      - {box: [0.16, 0.04, 0.02], at: [0.07, 1.63, 0.2], colour: black}
      - {box: [0.03, 0.65, 0.02], at: [0, 0.65, 0.16], colour: gold}
      - {disc: [0.2, 0.2, 0.03], at: [0, 0.5, 0.165], colour: gold}
  bookshelf:
    rooms: [living room, office]
    colours: [sienna, burlywood]
    parts:
      - {box: [0.05, 1.8, 0.38], at: [0.52, 0, 0], mirror: x}
      - {box: [1.0, 1.8, 0.04], at: [0, 0, -0.17]}
      - {box: [1.0, 0.2, 0.34], at: [0, 0, 0.02]}
      - {box: [1.0, 0.05, 0.34], at: [0, 0.7, 0.02]}
      - {box: [1.0, 0.05, 0.34], at: [0, 1.22, 0.02]}
      - {box: [1.0, 0.05, 0.34], at: [0, 1.75, 0.02]}
      - {box: [0.14, 0.4, 0.26], at: [0.4, 0.2, 0], mirror: x, colour: red}
      - {box: [0.14, 0.34, 0.26], at: [0.22, 0.2, 0], mirror: x, colour: ivory}
      - {box: [0.14, 0.38, 0.26], at: [0.3, 0.75, 0], mirror: x, colour: blue}
      - {box: [0.14, 0.33, 0.26], at: [0.12, 0.75, 0], mirror: x, colour: gold}
      - {box: [0.14, 0.38, 0.26], at: [-0.4, 1.27, 0], colour: green}
      - {box: [0.14, 0.32, 0.26], at: [-0.23, 1.27, 0], colour: red}
      - {box: [0.1, 0.38, 0.26], at: [-0.02, 1.27, 0], turn: [0, 0, 20], colour: ivory}
  fireplace:
    rooms: living room
    held_out: true
    colours: [firebrick, gray]
    parts:
      - {box: [0.3, 1.05, 0.45], at: [0.55, 0, 0], mirror: x}
      - {box: [0.8, 0.28, 0.45], at: [0, 0.77, 0]}
      - {box: [1.55, 0.09, 0.53], at: [0, 1.05, 0.04], colour: saddlebrown}
      - {box: [0.8, 0.77, 0.1], at: [0, 0, -0.17], colour: black}
      - {box: [0.6, 0.1, 0.14], at: [0, 0, 0.1], colour: saddlebrown}
      - {box: [0.22, 0.38, 0.14], at: [0.16, 0.1, 0.06], top: 0, mirror: x, colour: orangered}
      - {box: [0.24, 0.55, 0.14], at: [0, 0.1, 0.1], top: 0, colour: gold}
  desk:
    rooms: office
    usual: true
    colours: [peru, sienna, gainsboro]
    parts:
      - {box: [1.45, 0.06, 0.7], at: [0, 0.74, 0]}
      - {box: [0.06, 0.74, 0.66], at: [-0.68, 0, 0]}
      - {box: [0.48, 0.74, 0.66], at: [0.47, 0, 0]}
      - {box: [0.4, 0.28, 0.02], at: [0.47, 0.06, 0.335], colour: dimgray}
      - {box: [0.4, 0.28, 0.02], at: [0.47, 0.4, 0.335], colour: dimgray}
      - {box: [0.32, 0.03, 0.36], at: [-0.15, 0.8, 0.08], colour: white}
  computer:
    rooms: office
    on_stand: true
    colours: [beige, dimgray]
    parts:
      - {box: [0.6, 0.45, 0.08], at: [-0.15, 0.14, -0.12]}
      - {box: [0.52, 0.37, 0.02], at: [-0.15, 0.18, -0.075], colour: mediumblue}
      - {box: [0.14, 0.14, 0.1], at: [-0.15, 0, -0.13]}
      - {box: [0.54, 0.04, 0.18], at: [-0.15, 0, 0.16], colour: white}
      - {box: [0.22, 0.55, 0.42], at: [0.33, 0, -0.02]}
      - {box: [0.16, 0.05, 0.02], at: [0.33, 0.43, 0.195], colour: black}
  laptop:
    rooms: office
    on_stand: true
    colours: [silver, lightgray]
    parts:
      - {box: [0.6, 0.035, 0.4]}
      - {box: [0.52, 0.02, 0.19], at: [0, 0.03, -0.05], colour: black}
      - {box: [0.6, 0.4, 0.025], at: [0, 0.025, -0.25], turn: [-15, 0, 0]}
      - {box: [0.53, 0.33, 0.02], at: [0, 0.065, -0.235], turn: [-15, 0, 0], colour: cyan}
  telephone:
    rooms: [office, living room]
    on_stand: true
    colours: [red, black]
    parts:
      - {box: [0.5, 0.26, 0.42], top: 0.55}
      - {disc: [0.22, 0.22, 0.03], at: [0, 0.02, 0.175], turn: [-20, 0, 0], colour: white}
      - {box: [0.54, 0.07, 0.1], at: [0, 0.32, 0]}
      - {cylinder: [0.19, 0.13, 0.19], at: [0.25, 0.22, 0], top: 0.55, mirror: x}
      - {box: [0.03, 0.07, 0.05], at: [0.08, 0.26, 0], mirror: x, colour: silver}
  globe:
    rooms: office
    colours: [dodgerblue, royalblue]
    parts:
      - {cylinder: [0.48, 0.12, 0.48], top: 0.2, colour: saddlebrown}
      - {box: [0.07, 0.5, 0.07], at: [0, 0.1, 0], colour: saddlebrown}
      - {ball: [0.62, 0.62, 0.62], at: [0, 0.66, 0]}
      - {ball: [0.32, 0.28, 0.56], at: [-0.08, 0.92, 0], colour: limegreen}
      - {ball: [0.2, 0.28, 0.56], at: [0.1, 0.76, 0], colour: limegreen}
      - {ring: [0.8, 0.8, 0.03], at: [0, 0.57, 0], colour: goldenrod}
  safe:
    rooms: office
    colours: [darkslategray, "#404050"]
    parts:
      - {box: [0.75, 0.8, 0.65], at: [0, 0.06, 0]}
      - {box: [0.1, 0.06, 0.6], at: [0.28, 0, 0], mirror: x, colour: black}
      - {box: [0.6, 0.64, 0.03], at: [0, 0.14, 0.335], colour: slategray}
      - {ring: [0.32, 0.32, 0.04], at: [0, 0.3, 0.38], colour: gold}
      - {box: [0.38, 0.04, 0.04], at: [0, 0.44, 0.38], colour: gold}
      - {box: [0.04, 0.38, 0.04], at: [0, 0.27, 0.38], colour: gold}
  whiteboard:
    rooms: office
    colours: [gray, silver]
    parts:
      - {box: [1.35, 0.95, 0.04], at: [0, 0.8, 0]}
      - {box: [1.27, 0.87, 0.06], at: [0, 0.84, 0], colour: white}
      - {box: [0.05, 0.8, 0.05], at: [0.6, 0, 0], mirror: x}
      - {box: [0.06, 0.05, 0.5], at: [0.6, 0, 0], mirror: x}
      - {box: [0.55, 0.04, 0.08], at: [-0.25, 1.52, 0], colour: blue}
      - {box: [0.4, 0.04, 0.08], at: [-0.32, 1.38, 0], colour: blue}
      - {box: [0.7, 0.04, 0.08], at: [0.22, 1.15, 0], turn: [0, 0, 32], colour: red}
  trophy:
    rooms: office
    on_stand: true
    colours: [gold, goldenrod]
    parts:
      - {box: [0.3, 0.12, 0.3], colour: black}
      - {cylinder: [0.2, 0.2, 0.2], at: [0, 0.12, 0], top: 0.25}
      - {cylinder: [0.1, 0.12, 0.1], at: [0, 0.32, 0], top: 3}
      - {cylinder: [0.3, 0.24, 0.3], at: [0, 0.44, 0], top: 1.25}
      - {ring: [0.6, 0.24, 0.04], at: [0, 0.42, 0]}
  telescope:
    rooms: office
    colours: [white, goldenrod]
    parts:
      - {box: [0.045, 1.08, 0.045], at: [0.17, 0, 0.1], turn: [-10, 0, 17], mirror: x, colour: black}
      - {box: [0.045, 1.08, 0.045], at: [0, 0, -0.17], turn: [17, 0, 0], colour: black}
      - {rod: [0.85, 0.14, 0.14], at: [0, 1.08, 0], top: 1.6, turn: [0, 0, 28]}
      - {rod: [0.1, 0.26, 0.26], at: [0.39, 1.23, 0], turn: [0, 0, 28], colour: black}
      - {rod: [0.18, 0.07, 0.07], at: [-0.44, 0.88, 0], turn: [0, 0, 28], colour: black}
  printer:
    rooms: office
    on_stand: true
    held_out: true
    colours: [gainsboro, dimgray]
    parts:
      - {box: [0.7, 0.3, 0.45]}
      - {box: [0.48, 0.08, 0.02], at: [0, 0.08, 0.23], colour: black}
      - {box: [0.38, 0.015, 0.26], at: [0, 0.08, 0.35], turn: [12, 0, 0], colour: white}
      - {box: [0.46, 0.24, 0.02], at: [0, 0.29, -0.22], turn: [-18, 0, 0], colour: black}
      - {box: [0.38, 0.36, 0.015], at: [0, 0.29, -0.21], turn: [-18, 0, 0], colour: white}
      - {box: [0.1, 0.05, 0.02], at: [0.25, 0.21, 0.23], colour: limegreen}
  workbench:
    rooms: garage
    usual: true
    colours: [darkgreen, steelblue]
    parts:
      - {box: [1.5, 0.1, 0.65], at: [0, 0.8, 0], colour: burlywood}
      - {box: [0.09, 0.8, 0.58], at: [0.66, 0, 0], mirror: x}
      - {box: [1.25, 0.05, 0.55], at: [0, 0.22, 0], colour: burlywood}
      - {box: [1.5, 0.8, 0.04], at: [0, 0.9, -0.305]}
      - {box: [0.05, 0.42, 0.04], at: [-0.4, 1.08, -0.27], colour: orange}
      - {box: [0.24, 0.1, 0.05], at: [-0.4, 1.47, -0.26], colour: silver}
      - {box: [0.5, 0.15, 0.02], at: [0.2, 1.3, -0.275], turn: [0, 0, 10], colour: silver}
      - {box: [0.14, 0.18, 0.04], at: [0.5, 1.34, -0.27], colour: red}
  bicycle:
    rooms: garage
    colours: [red, dodgerblue, limegreen]
    parts:
      - {ring: [0.7, 0.7, 0.07], at: [0.52, 0, 0], mirror: x, colour: black}
      - {box: [0.64, 0.06, 0.06], at: [0.08, 0.76, 0]}
      - {box: [0.06, 0.62, 0.06], at: [-0.17, 0.3, 0], turn: [0, 0, 17]}
      - {box: [0.06, 0.66, 0.06], at: [0.15, 0.22, 0], turn: [0, 0, -47]}
      - {box: [0.05, 0.54, 0.06], at: [-0.38, 0.3, 0], turn: [0, 0, -34]}
      - {box: [0.44, 0.05, 0.06], at: [-0.3, 0.31, 0]}
      - {box: [0.06, 0.72, 0.06], at: [0.43, 0.33, 0], turn: [0, 0, 14]}
      - {box: [0.06, 0.05, 0.5], at: [0.34, 1.02, 0], colour: black}
      - {box: [0.26, 0.06, 0.13], at: [-0.27, 0.9, 0], colour: black}
  toolbox:
    rooms: garage
    on_stand: true
    colours: [red, orangered]
    parts:
      - {box: [0.72, 0.24, 0.34]}
      - {box: [0.72, 0.1, 0.34], at: [0, 0.255, 0], top: 0.85}
      - {box: [0.7, 0.03, 0.32], at: [0, 0.23, 0], colour: black}
      - {box: [0.06, 0.12, 0.02], at: [0.2, 0.18, 0.18], mirror: x, colour: silver}
      - {box: [0.035, 0.1, 0.04], at: [0.13, 0.35, 0], mirror: x, colour: black}
      - {box: [0.3, 0.04, 0.05], at: [0, 0.44, 0], colour: black}
  ladder:
    rooms: garage
    colours: [silver, gold]
    parts:
      - {box: [0.07, 2.0, 0.07], at: [0.28, 0, 0], turn: [-12, 0, 0], mirror: x}
      - {box: [0.5, 0.06, 0.08], at: [0, 0.28, 0.145]}
      - {box: [0.5, 0.06, 0.08], at: [0, 0.63, 0.07]}
      - {box: [0.5, 0.06, 0.08], at: [0, 0.98, 0]}
      - {box: [0.5, 0.06, 0.08], at: [0, 1.33, -0.075]}
      - {box: [0.5, 0.06, 0.08], at: [0, 1.68, -0.15]}
  tire:
    rooms: garage
    colours: [black, "#202020"]
    parts:
      - {ring: [0.9, 0.9, 0.3]}
      - {ring: [0.74, 0.74, 0.32], at: [0, 0.08, 0]}
      - {disc: [0.6, 0.6, 0.2], at: [0, 0.15, 0], colour: silver}
      - {disc: [0.16, 0.16, 0.26], at: [0, 0.37, 0], colour: dimgray}
  wheelbarrow:
    rooms: garage
    free_standing: true
    colours: [forestgreen, darkorange]
    parts:
      - {box: [0.55, 0.36, 0.4], at: [0.05, 0.38, 0], top: 1.6}
      - {box: [0.78, 0.02, 0.55], at: [0.05, 0.735, 0], colour: "#3a1d0b"}
      - {disc: [0.38, 0.38, 0.1], at: [0.52, 0, 0], colour: black}
      - {box: [1.4, 0.05, 0.05], at: [-0.14, 0.37, 0.22], turn: [0, 0, -17], mirror: z, colour: burlywood}
      - {box: [0.05, 0.42, 0.05], at: [-0.25, 0, 0.22], mirror: z, colour: dimgray}
  barrel:
    rooms: garage
    colours: [sienna, peru]
    parts:
      - {cylinder: [0.6, 0.35, 0.6], top: 1.25}
      - {cylinder: [0.75, 0.3, 0.75], at: [0, 0.35, 0]}
      - {cylinder: [0.75, 0.35, 0.75], at: [0, 0.65, 0], top: 0.8}
      - {cylinder: [0.73, 0.07, 0.73], at: [0, 0.2, 0], colour: black}
      - {cylinder: [0.73, 0.07, 0.73], at: [0, 0.73, 0], colour: black}
  shovel:
    rooms: garage
    colours: [dimgray, darkgray]
    parts:
      - {box: [0.05, 0.16, 0.02], top: 7}
      - {box: [0.35, 0.32, 0.05], at: [0, 0.16, 0]}
      - {box: [0.06, 0.9, 0.06], at: [0, 0.45, 0], colour: peru}
      - {ring: [0.25, 0.22, 0.06], at: [0, 1.34, 0], colour: red}
  broom:
    rooms: [garage, kitchen]
    colours: [blue, green, saddlebrown]
    parts:
      - {box: [0.55, 0.42, 0.16], top: 0.4, colour: gold}
      - {box: [0.25, 0.08, 0.1], at: [0, 0.4, 0], colour: red}
      - {box: [0.06, 1.15, 0.06], at: [0, 0.48, 0]}
  extinguisher:
    rooms: garage
    colours: [red, crimson]
    parts:
      - {cylinder: [0.32, 0.7, 0.32]}
      - {cylinder: [0.33, 0.2, 0.33], at: [0, 0.3, 0], colour: white}
      - {cylinder: [0.32, 0.12, 0.32], at: [0, 0.7, 0], top: 0.3}
      - {box: [0.08, 0.12, 0.08], at: [0, 0.82, 0], colour: silver}
      - {box: [0.26, 0.04, 0.06], at: [-0.07, 0.96, 0], turn: [0, 0, -18], colour: black}
      - {box: [0.2, 0.04, 0.04], at: [0.12, 0.86, 0], colour: black}
      - {box: [0.1, 0.5, 0.08], at: [0.23, 0.39, 0], top: 0.4, colour: black}
  lawnmower:
    rooms: garage
    held_out: true
    colours: [green, red]
    parts:
      - {box: [0.8, 0.2, 0.52], at: [0.2, 0.08, 0], top: 0.85}
      - {cylinder: [0.36, 0.22, 0.36], at: [0.22, 0.28, 0], top: 0.8, colour: black}
      - {disc: [0.26, 0.26, 0.07], at: [0.48, 0, 0.29], mirror: z, colour: black}
      - {disc: [0.3, 0.3, 0.07], at: [-0.08, 0, 0.29], mirror: z, colour: black}
      - {box: [0.04, 1.0, 0.04], at: [-0.44, 0.17, 0.22], turn: [0, 0, 35], mirror: z, colour: silver}
      - {box: [0.06, 0.06, 0.5], at: [-0.73, 1.05, 0], colour: black}
