# The built-in subword table, which reads any English
encoder:
  class_path: lgrl.goals.SubwordEncoder
