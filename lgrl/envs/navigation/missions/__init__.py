"""The interface between a world and the code that defines its missions."""
