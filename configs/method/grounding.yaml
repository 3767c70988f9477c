# In homes, the simulator labels where each goal is in every frame, and the match scores learn that
methods:
  grounding: {class_path: lgrl.methods.Grounding}
