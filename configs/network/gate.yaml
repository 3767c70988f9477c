# The papers' fusion: the instruction gates the pooled features. It is the default on V1 to V4, the arm, the apartment, the house and your own worlds
network:
  init_args: {fusion: gate}
