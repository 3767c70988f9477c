# Baseline: an autoencoder's loss on the features
methods:
  ae: {class_path: lgrl.methods.Autoencoder}
