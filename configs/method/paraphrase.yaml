# After training, align an instruction encoder that reads freely worded sentences
methods:
  paraphrase: {class_path: lgrl.methods.Paraphrase}
