# Random network distillation: an intrinsic reward for novel frames
methods:
  rnd: {class_path: lgrl.methods.Rnd}
