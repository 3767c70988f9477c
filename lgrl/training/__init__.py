"""Building a run from its config, training it into a directory, resuming it, and scoring it."""
