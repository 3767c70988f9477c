# Goal-discriminative attention, with the GACE that it needs
methods:
  gace: {class_path: lgrl.methods.Gace}
  gdan: {class_path: lgrl.methods.Gdan}
