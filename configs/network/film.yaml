# Reads the instruction token by token, and lets it modulate the convolutional maps
network:
  init_args: {fusion: film, instruction: slots, memory: 64, keypoints: false, features: 128}
