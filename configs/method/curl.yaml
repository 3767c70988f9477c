# Baseline: a contrastive loss between two crops of a frame
methods:
  curl: {class_path: lgrl.methods.Curl}
