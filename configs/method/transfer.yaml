# Explore by following the nearest mastered goal of --prior RUN_DIR
methods:
  transfer: {class_path: lgrl.methods.Transfer}
