"""A scripted policy with access to the whole world. It can act from any state."""
