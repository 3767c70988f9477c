# The expert labels the learner's own states, with a weight that falls to zero
methods:
  imitation: {class_path: lgrl.methods.Imitation}
