# A GloVe or word2vec text file; one for the built-in tasks is included
encoder:
  class_path: lgrl.goals.VectorsEncoder
