# One position a goal, with no language
encoder:
  class_path: lgrl.goals.OneHotEncoder
