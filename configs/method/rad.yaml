# Baseline: randomly shifted frames
methods:
  rad: {class_path: lgrl.methods.Rad}
