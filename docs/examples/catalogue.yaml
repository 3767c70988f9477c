extends: household
rooms:
  nursery: {walls: [stucco_1, water_1], floors: wood_2}
objects:
  ball:
    rooms: [nursery, garage]
    colours: [red, orange]
    parts:
      - {ball: [0.7, 0.7, 0.7]}
  box:
    rooms: nursery
    on_stand: true
    parts:
      - {box: [0.5, 0.4, 0.5], colour: pink}
      - {box: [0.06, 0.42, 0.52], at: [0.12, 0, 0], mirror: x, colour: gold}
