# An episode that reached the wrong thing is a success for another instruction
methods:
  hindsight: {class_path: lgrl.methods.Hindsight}
