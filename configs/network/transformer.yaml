# A transformer reads the instruction, which modulates and queries the convolutional maps. It has no grammar built in
network:
  init_args:
    {fusion: query, instruction: transformer, embedding: 128, convolutions: [[32, 4, 4], [64, 3, 2]], columns: 160,
     keypoints: false, features: 256, memory: 256, state: 256}
