# spaCy's word vectors, en_core_web_lg
encoder:
  class_path: lgrl.goals.SpacyEncoder
