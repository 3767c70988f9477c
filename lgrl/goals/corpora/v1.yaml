# Model-written synonyms and indirect requests for the goals of V1 to V4, the authors' maps and the house.
synonyms:
  tree: [(pine|oak|fir|spruce|conifer|evergreen|sapling|maple|birch), (pine tree|oak tree|christmas tree|trees), (plant|shrub|bush|greenery|foliage|leafy thing)]
  furniture: [(chair|office chair|seat|swivel chair|stool|sofa), (desk|office desk|table|workstation), (furnishings|piece of furniture|office furniture)]
  medicine: [(medkit|med kit|first aid kit|first-aid box|medical kit|health pack), (potion|elixir|remedy|cure|antidote), (medication|meds|pills|drugs|tablets|medical supplies)]
  toy: [(duck|duckie|rubber duck|ducky|rubber duckie), (ball|blue ball|beach ball), (plaything|toys|kid's toy|teddy bear|doll)]
  armor: [armour, (body armor|breastplate|vest|suit of armour)]
  weapon: [gun, (shotgun|rifle|firearm|chaingun)]
  ammo: [ammunition, (bullets|shells|clip|rounds)]
  health: [(health pack|medkit|first aid kit|stimpack)]
  car: [(automobile|vehicle|motor|auto|ride)]
  dryer: [(tumble dryer|clothes dryer|drier)]
sentences:
  tree:
    - i (need|want|could use) some (shade|firewood|leaves|timber|fresh air and greenery)
    - <go> (something|the thing) (with branches|with leaves|that grows|with a trunk|that birds nest in|i can climb)
  furniture:
    - i (need|want) (to sit down|somewhere to sit|somewhere to work|to rest my legs)
    - <go> (something|the thing) (to sit on|to write at|for the office)
  medicine:
    - i (feel sick|am ill|am hurt|am injured|have a headache|need healing|am bleeding|need first aid|have a fever)
    - <go> (something|the thing) (for the pain|that heals|to make me better|from the pharmacy)
  toy:
    - (i'm bored|i want to play|the kids want to play|the baby needs entertaining|it's playtime)
    - <go> (something|the thing) (to play with|fun|for the children|that squeaks|that bounces)
