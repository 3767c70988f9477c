# Baseline: a variational autoencoder's loss on the features
methods:
  vae: {class_path: lgrl.methods.Vae}
