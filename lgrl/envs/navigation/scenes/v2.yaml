# Task V2 of Kim et al. (2021): V1, with textures drawn anew for each episode.
extends: [v1]
textures:
  seen:
    [airduct_grate_1, asphalt_1, brick_wall_1, cardboard_1, cardboard_2, cardboard_3, cardboard_4,
     ceiling_tile_noborder_1, ceiling_tiles_1, concrete_1, concrete_2, concrete_3, concrete_4, concrete_tiles_1,
     door_steel_brown, door_steel_grey, door_steel_red, drywall_1, floor_tiles_bw_1, floor_tiles_white, grass_1,
     grass_2, lava_1, lava_2, metal_grill_1, metal_grill_2, water_1, water_2, water_3, white_1]
  unseen:
    [cinder_blocks_1, door_doom_1, door_garage_red, door_garage_white, marble_1, marble_2, rock_1, slime_1,
     stucco_1, wood_1, wood_2, wood_planks_1]
