"""Tasks, their simulators, and their Gymnasium environments."""
