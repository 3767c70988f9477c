# Model-written sentences for any task that lists its goals by name: homes, the apartment, V1 to V4, the arm, and
# users' scenes and catalogues. The agent is to ignore route directions, adjectives and landmarks.
include: [common, household, tabletop, v1]
phrases:
  det: ["<the>", "<the>", "<the>", "<the>", "<the>", "(my|our|your|the nearest|the closest|any|some|one of the|the other|grandma's|the family|dad's)"]
  which: ["<det>", "<det>", "<det>", "<det>", "<det> <adjective>", "<det> (<adjective>|) (<adjective>|)"]
  side: [left, right]
  turn:
    - (turn|veer|go|look|face|bear|pivot|rotate|swing|spin|move|head|step) (to the |to your |||)<side>
    - (turn|spin|look|go) (around|round|back|all the way around)
    - (take|make|hang) (a|another|the first|a sharp) <side>
    - (go|walk|move|head|continue|step|carry on|keep going) (straight|forward|forwards|ahead|straight ahead|back)(| a bit| a few steps| two steps)
    - take (a step|a few steps|a couple of steps|three steps) (forward|back|to the <side>|)
    - (cross|leave|exit|go across|walk across|walk through|go round|search) the (room|house|floor|hall)
    - (go|walk|move|head|step) (past|around|through|along|toward|to|up to|away from) the <landmark>
    - (leave|exit|walk out of|go past|walk past|pass|turn away from|step away from) the <other>
    - (look up|look down|stand up|back up|turn|stop|do a u-turn|put that down|close the door)
  then: [", ", " and ", ", and ", ", then ", " then ", " and then ", ". ", " to "]
  route: ["<turn><then>", "<turn><then>", "<turn><then><turn><then>", "<turn>, <turn>, <turn><then>"]
  face: ["<go>", "<go>", "(face|turn to face|turn to|turn toward|turn towards|look at|stand facing|move to face|walk to face|get to the front of|go to the front of|go to the <side> side of|walk to the end of|move to the <side> of|stand at the corner of|go to the other side of|walk back to|return to|step to|continue to)"]
  where:
    - (on|to|at) (the|your) <side>(| side| side of the room| of you| hand side)
    - (in|at) the (corner|far corner|<side> corner|middle of the room|centre|back|far end|end of the room|other end|end of the hall)(| of the room)
    - (across the room|behind you|in front of you|ahead|straight ahead|over there|on the other side of the room|nearby|somewhere in the house|upstairs|downstairs|wherever it is|in this house|down the hall|on the floor|if there is one|at home|in here)
    - (by|near|next to|under|against|beside|behind|on|opposite|in front of|to the <side> of|across from|along) the <landmark>
    - (with|that has) (the|a) <carried> (on it|on top|in it|on top of it|next to it)
  place: ["(||)", "(||)", "(||)", " <where>"]
  carry: ["(carry|take|bring|move|walk|return|deliver|run) (the|this|that|my|your) (<adjective> |||)(<carried>|<carried>|<carried>|<other>) (over |back |across the room |with you |||)to"]
  inside: [in the, in the, in the, in the, "(that's|that is|which is|located|standing|sitting|kept|we keep|we have|you'll find|over|out|up|down|back) in (the|the|my|our)", "(inside|inside of|within|from|of|at) the", "in (my|our|a|)"]
  enter: ["<go>", "<go>", "(go|head|walk|get|step|pop|move|come|nip) (into|in|inside|in to|through to)", "(enter|search|check|look in|try|go look in|have a look in)"]
  reason:
    - (i|we) (need it|want to use it|have to use it|need to check it|can't find it|forgot where it is|left something there|want to look at it|need to clean it|will be there in a minute|am in a hurry|lost it again|will meet you there)
    - (it's urgent|it needs fixing|it should be around here|it's somewhere in the house|it must be somewhere|no idea where it went|someone moved it|it's broken|you know the one|guests are coming|before i forget|it's making a noise|something is wrong with it)
fillers:
  adjective: [white, black, brown, grey, gray, red, blue, green, yellow, silver, gold, dark, light, wooden, wood, metal, glass, plastic, leather, steel, marble, big, large, small, little, tall, short, long, low, round, square, old, new, nice, dirty, clean, fancy, cheap, main, other, first, second, nearest, usual, spare, favourite, good, stupid, damn, bloody, shiny, heavy, empty, broken, beige, purple, orange, striped, comfy, same]
  landmark: [wall, wall, window, door, doorway, counter, corner, rug, carpet, curtains, painting, picture, radiator, trash can, garbage bin, island, stairs, entrance, hallway, far wall, light switch, cabinets]
  carried: [apple, book, bowl, box, bread, card, cd, cloth, cushion, egg, fork, glass, keys, knife, lettuce, newspaper, parcel, pen, pencil, pillow, plate, potato, remote, soap, spatula, sponge, spoon, statue, tissues, tomato, watch, tray, letter, bag, ball, bat, rag, cup, pan, phone, paper]
patterns:
  <a>:
    - <start> <go> <which> <a><place><end>
    - <start> <go> <which> <a><place><end>
    - <start> <go> <det> <a><end>
    - <start> <enter> <det> <a><end>
    - <opening> <route><face> <which> <a><place>(|.)
    - <opening> <route><face> <which> <a><place>(|.)
    - (<route>|)<face> <which> <a><place>(|.|<then><turn>)
    - (<route>|)(<carry>|<carry>|with the <carried> in hand, <go>|holding the <carried>, <go>|pick up the <carried> and <go>) <which> <a><place>(|.)
    - <turn>. (keep going|keep walking|continue|walk|go) until you (reach|get to|see|are at|are in|are facing|hit) <which> <a><place>(|.)
    - <opening> <want> <which> <a><end>
    - <opening> (can't|cant|i can't) find <det> <a>(,|.) (can you|help|go look|have a look)<end>
    - <opening> (<det>|) <a>(<end>| <is_goal><end>)
    - (<opening> <see>|is there|do we have|have we got|got) <det> <a><place>(?|.|,) (<request>|) <go_there><end>
    - <opening> (do you know|show me|tell me|find out|can you work out|any idea|go and see|i wonder|i forget|take me to) where <det> <a> (is|is|is kept|went|might be|lives|has got to|are)<end>
    - (<start> <go>|<want>) <det> <a>(,|.| -| because| since) <reason>(|.|!)
    - <reason>(,|.| so| -) (<request>|) <go> <det> <a><end>
    - (leave the <other> and|from the <other>,|never mind the <other>,|not the <other>,|walk past the <other> and|turn away from the <other> and) <go> <det> <a><end>
    - <start> <go> <det> <a>(, not|, not| instead of| rather than) the <other><end>
  <a> in the <b>:
    - <start> <go> <which> <a> <inside> <b><end>
    - <start> <go> <det> <a> <inside> <b><end>
    - <start> <go> <det> <b>(||'s) <a><place><end>
    - <opening> <route><face> <which> (<a> <inside> <b>|<b> <a>)<place>(|.)
    - <opening> (<want>|<want>|<carry>|) <det> (<a> <inside> <b>|<b> <a>)<end>
    - <opening> (<det>|) (<a> <inside> <b>|<b> <a>|<a>, <b>|<b>, <a>|<b> - <a>)(<end>| <is_goal><end>)
    - <start> <enter> the <b>(,| and|, then| and then|.) <go> <det> <a>(| there| in there| inside)<end>
    - <opening> (in|inside|over in|once you're in) the <b>(,|) (<go> <det> <a>|there's <det> <a>, <go_there>|you'll find <det> <a>. <go_there>)<end>
    - <opening> <see> <det> <a> <inside> <b>(?|.|,| -) (<request>|) <go_there><end>
    - <opening> the <b> has (a|the|an) <a>(| in it)(.|,) <go_there><end>
    - (<start> <go>|<want>) <det> <a>(,|.| -) (the one in the <b>|the <b> one|it's in the <b>|i mean the one in the <b>)(||, not the other one|, not the one in the hall)<end>
    - <opening> not (that|this|any|the other) <a>, (the one in the <b>|the <b> one)<end>
    - (<start> <go>|<want>) <det> (<a> <inside> <b>|<b> <a>)(,|.| because) <reason>(|.)
no_goal:
  <a>:
    - <opening> <small_talk>(|.|!)
    - <opening> <small_talk>(|.|!)
    - (<start> <go>|<want>) <det> <unknown><end>
    - (<start> <go>|<want>) <det> <unknown><end>
    - <opening> (<dont> <go>|<dont> <go>|<dont> go near|<dont> go anywhere near|<avoid>|keep out of|stay out of) <det> <a>(|.|!|, please| alone)
