include: common
phrases:
  left_of: [to the left of, on the left of, left of, on the left-hand side of]
synonyms:
  cone: [pyramid, pointy one]
  ball: [sphere]
patterns:
  go to the object left of the <landmark>:
    - <start> <go> (the thing|the object|whatever is) <left_of> the <landmark><end>
    - See the <landmark>? <go> the one on its left<end>
no_goal:
  <anything>: [<small_talk>]
