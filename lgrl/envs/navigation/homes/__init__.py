"""Furnished homes that are drawn anew for each episode."""
