"""The rules of every navigation world: arrival, distances, rewards, hindsight and shortest paths.

They read a mission as an integer array and know nothing of its text. `EnvParams` holds what differs between worlds.
"""
