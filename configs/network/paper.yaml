# The network and image size of Kim et al., in place of the quick default
task:
  init_args: {image_size: [42, 42]}
network:
  init_args:
    convolutions: [[32, 3, 2], [32, 3, 2], [64, 3, 2], [64, 3, 2]]
    normalisation: frame
    standardise: false
    fusion: gate
    keypoints: false
    features: 256
    embedding: 25
    memory: 256
    state: 512
    sees_last_action: false
