# Model-written sentences for carrying an object to a receptacle. The agent is to ignore adjectives and landmarks.
include: [common, household, tabletop]
phrases:
  det: ["<the>", "<the>", "<the>", "(a|a|my|our|your|some|any|one)"]
  which: ["<det>", "<det>", "<det>", "<det> <adjective>"]
  put: ["(put|place|set|leave|lay|drop|pop|stick|rest|plonk|deposit|store|stash|throw|set down|put down)"]
  carry: ["(bring|take|carry|move|move|deliver|transfer|shift|return|relocate|get|fetch|run|haul)"]
  take: ["(pick up|grab|take|get|fetch|collect|find|lift|retrieve|go get|go and find|remove)"]
  onto: ["(on|on|onto|on to|on top of|in|into|upon|down on|back on|over on|at|inside|on the edge of|on the back of)"]
  to: ["(to|to|over to|back to|across to|onto|into|all the way to)"]
  from: ["(from|from|off|off of|out of|that's on|that is on|which is on|sitting on|lying on|you'll find on|i left on)"]
  then: [" and ", " and ", ", ", ", then ", " and then ", ". "]
  by: ["(by|near|next to|under|beside|behind|in front of|to the left of|to the right of|left of|right of|opposite|closest to|across from)"]
  near: ["(||)", "(||)", "(||)", "(||)", " <by> the <landmark>", " <by> the <neighbour>", " (with|that has) (the|a) <small_neighbour>(| on it)", " (in the corner|over there|on the left|on the right|across the room|against the wall)"]
  # A landmark may itself be an object of the task.
  neighbour: ["<small_neighbour>", "(sofa|couch|bed|desk|table|dresser|chair|shelf|sink|toilet|counter)"]
  small_neighbour: ["(book|laptop|pillow|vase|statue|phone|remote|mug|bowl|plate|candle|bottle|newspaper|lamp|plant|keys|pen|box|clock|towel)"]
  elsewhere: ["(||)", "(||)", "(||)", "(||)", " <from> the <surface>"]
fillers:
  adjective: [white, black, brown, grey, red, blue, green, yellow, silver, gold, wooden, metal, glass, big, large, small, little, tall, round, old, new, dirty, clean, empty, other, nearest]
  landmark: [wall, window, door, rug, lamp, television, mirror, plant, stairs]
  surface: [floor, ground, rug, windowsill, mantelpiece, stool, ottoman, stand, cart, nightstand, bathtub, stove, fridge, bin, tv stand, drawer]
# These would be ambiguous in object navigation, where a chair and a wardrobe are goals too.
synonyms:
  armchair: [chair, chair, chair, chair, seat, sofa chair, (padded|cushioned|leather|upholstered) chair]
  dresser: [cabinet, cabinet, cupboard, sideboard, credenza, chest, (tv|television) (stand|cabinet|unit), drawer unit]
  table: [side table, end table, kitchen table, console table, corner table]
  toilet: [toilet tank, cistern, toilet lid, back of the toilet, top of the toilet]
  telephone: [phone, cell phone, cellphone, mobile, mobile phone, smartphone]
  bottle: [spray bottle, soap bottle, shampoo, plastic bottle]
patterns:
  <a> to <b>:
    - <start> <put> <which> <a><elsewhere> <onto> <which> <b><near><end>
    - <start> <put> <which> <a> <onto> <which> <b><end>
    - <start> <take> <which> <a> <by> the (<landmark>|<neighbour>)<then>(<put> it <onto>|<carry> it <to>) <which> <b><end>
    - <start> <carry> <which> <a><elsewhere> <to> <which> <b><near><end>
    - <start> <take> <which> <a><elsewhere><then>(<put> it <onto>|<carry> it <to>) <which> <b><near><end>
    - (to |||)(<put>|<carry>) <which> <a> (<onto>|<to>) <which> <b><near>(|.)
    - <opening> (i want|i need|i'd like|we need|can i have|let's have) <which> <a> <onto> <which> <b><end>
    - <opening> <det> <a> (goes|belongs|should be|needs to go|has to end up|should go) <onto> <det> <b><end>
    - <opening> <a> (<onto>|<to>|->) (the |)<b><end>
    - <opening> <det> <b> (needs|is missing|could use|is the place for|should have) <det> <a>(|| on it)<end>
    - <opening> <onto> <det> <b>(,|) <put> <det> <a><end>
    - <start> <go> <det> <b> with <det> <a>(| and put it down| and leave it there)<end>
  <a> from <c> to <b>:
    - <start> <carry> <which> <a> <from> <which> <c><near> <to> <which> <b><near><end>
    - <start> <carry> <which> <a> <to> <which> <b> from <which> <c><end>
    - <start> <take> <which> <a> <from> <which> <c><near><then>(<put> it <onto>|<carry> it <to>) <which> <b><near><end>
    - (to |||)(<put>|<carry>) <which> <a> from <which> <c> (<onto>|<to>) <which> <b>(|.)
    - <start> <put> <which> <a> <from> <which> <c> <onto> <which> <b><near><end>
    - <opening> (there's|there is|you'll find|i left) <det> <a> on <det> <c>(,|.|;) (<put> it <onto>|<carry> it <to>) <det> <b><end>
    - <start> <go> <det> <c>(,| and) <take> <det> <a><then>(<put> it <onto>|<carry> it <to>) <det> <b><end>
    - <opening> <det> <a> (on|from) <det> <c> (goes|belongs|should be|needs to go) <onto> <det> <b><end>
no_goal:
  <a> to <b>: &no_goal
    - <opening> <small_talk>(|.|!)
    - <start> <put> <det> <unknown> <onto> the <b><end>
    - <opening> <dont> <put> <det> <a> <onto> the <b>(|.|!)
  <a> from <c> to <b>: *no_goal
