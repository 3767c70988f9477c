# Goal-aware cross-entropy: a goal discriminator, trained on the agent's own successes
methods:
  gace: {class_path: lgrl.methods.Gace}
