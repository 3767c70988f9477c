# Task V4 of Kim et al. (2021): V3, with the textures of V2.
extends: [v2, v3]
