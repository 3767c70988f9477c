# sentence-transformers, all-MiniLM-L6-v2
encoder:
  class_path: lgrl.goals.SentenceEncoder
