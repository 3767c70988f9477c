"""Procedural missions: their semantics, their wording, and the sampling of objects for them."""
