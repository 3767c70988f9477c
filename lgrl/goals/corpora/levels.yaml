# Model-written sentences for the four kinds of instruction of the levels.
include: [common]
phrases:
  size: [small, large]
  colour: [red, green, blue, yellow, purple, white]
  shape: [box, ball, cone, pillar, hourglass, mushroom]
  noun: [box, ball, cone, pillar, hourglass, mushroom, thing]
  any: ["<the>", "<the>", "<the>", "(a|any|some|whichever|whatever|the one|the only)"]
  that: [that is, that's, which is, thats, that is, which happens to be]
  ask: ["<start> <go>", "<start> <go>", "<start> <go>", "<start> <go>", "<start> <go>", "<opening> <want>", "<opening> <want>", "<opening>"]
  by:
    - (next to|beside|by|near)
    - (next to|beside|by|near)
    - (right|just|directly|immediately|over) (next to|beside|by|alongside)
    - (adjacent to|close to|alongside|closest to|nearest|nearest to|near to|close by|next 2|nxt to|nex to|besides|next door to|nearby)
    - (neighbouring|neighboring|paired with|at the side of|to the side of|together with|side by side with|up against|touching|adjoining|bordering|with|hugging|flanking|accompanying|in the company of)
  link: ["(||)", "(||)", "(||)", "<that>", "(that's |that is |)(standing|sitting|located|placed|parked|lying|positioned|resting|situated|hanging out|tucked|chilling|hiding)", "(that|which) (sits|stands|lies|lives|you see|you can see|you'll find)"]
  nearby: ["<by> it", "<by> it", "(nearby|close by|alongside|next door|for a neighbour|as its neighbor|at its side|for company)"]
  go2: ["<go>", "<go>", "<go>", "(||to|on to|onto|over to|off to|do)"]
  then: ["(,|,||.|;| -) (then|then|and then|and then|and after that|after that|afterwards|and afterwards|next|and next|and later|and finally|finally|and from there|and only then|after which|and second|secondly|and lastly|then after that|n then|and after|and following that|subsequently)(||,)", "(,|.|;|, and| and) (when you're done|once you're there|once that's done|when you've done that|once you get there|when that's done|having done that|with that done|after you've touched it)(,|)"]
  first: ["(first|first|firstly|first off|first of all|to start|to begin with|initially|first things first)(,||)"]
  going: ["(going to|visiting|reaching|heading to|heading for|touching|finding|you go to|you visit|you reach|you head to|you touch|you find|you get to|walking to|moving on to|stopping at|approaching|you approach|you hit)"]
  gone: ["(you've|you have|u have|youve) (been to|visited|reached|touched|found|seen|gone to|got to|tagged|stopped at|made it to|done|hit|dealt with|finished with)", "(you|u) (reach|visit|get to|find|touch|go to|hit|arrive at)", "(you're|you are) (done with|finished with|at)"]
  once: ["(once|after|when|as soon as|only after|only once|right after)"]
  begin: ["(start|begin|start off|kick off|start out|lead off|open) (at|with|by going to|by visiting|from|by finding|by touching)"]
  finish: ["(end|finish|end up|finish up|wind up|wrap up|finish off|conclude|stop) (at|with|by going to|on|by)"]
  isnt: ["(that is not|that isn't|that's not|which is not|which isn't|thats not|that isnt|that ain't)", "(that is not|that isn't|that's not|which is not|which isn't)", "(that is|that's|which is) (anything but|definitely not|anything except|anything other than|something other than|certainly not|NOT)", "(that doesn't look|that can't be called|that doesn't happen to be|that happens not to be|that you wouldn't call)"]
  proviso: ["(,|) (as long as|so long as|provided|providing|provided that|but only if|only if|if|but make sure|just make sure) (it isn't|it's not|it is not|its not)", "(,|.|;|, but|, only| -) (it must not be|it can't be|it shouldn't be|it mustn't be|it cannot be|it isn't|it's not|can't be|must not be|it had better not be|i don't want it to be)", "(,|) unless it's", "(,|,||;| -|.) (not|but not|just not|though not|only not|and not|but definitely not|anything but|anything except|nothing|but nothing|no)"]
  except: ["(,|,||;| -|.) (not|but not|just not|though not|and not|except|except for|other than|apart from|aside from|besides|rather than|instead of|excluding|bar|but|save for|ignoring|avoiding|skipping|leaving out|minus|as opposed to)", "(,|.|;| and|, but| -) <avoid>", "(,|.|;) (i don't want|i don't mean|you don't want|we don't need)"]
  ruled_out: ["(don't count|doesn't count|are out|is out|won't do|are wrong|is wrong|are off limits|not allowed|excluded|is no good|are no good)"]
  one: [one, one, one, "(ones|thing|object|version|kind|stuff)"]
  instead: ["(| instead| though|, the other one| that's left| that remains)"]
synonyms:
  ball: [sphere, sphere, orb, (globe|marble|balloon|circle|round thing|round one|round object|spherical object|ball-shaped thing|balls|spheres)]
  cone: [(pyramid|triangle|spike|funnel|pointy thing|pointy one|conical object|cone-shaped thing|cones), (traffic cone|party hat|cone shape|pylon|cone thing)]
  pillar: [column, column, cylinder, (pole|post|tower|tube|rod|pilar|piller|pillar thing|column-shaped object|pillars)]
  hourglass: [(hour glass|hour-glass|sandglass|sand glass), (timer|egg timer|sand timer|sand clock), (hourglass shape|hourglass-shaped thing|hourglass thing|hourglasses)]
  mushroom: [toadstool, (shroom|fungus), (mushroom shape|mushroom-shaped thing|mushroom thing|mushrooms|mushy)]
  thing: [object, object, one, one, item, shape, (thingy|piece|something|thingamajig|whatsit|doohickey|stuff|figure|whatever-it-is|thingie|doodad|entity|obj)]
  <size> <colour> <noun>:
    - <colour>(|,| and) <size> <noun>
    - <size>(,| and) <colour> <noun>
    - <size> <noun> (<that>|in|painted|coloured|colored|that's coloured) <colour>
    - <colour> <noun>( <that> <size>|, the <size> one|, <size> size)
    - <noun> <that> (both |)(<size> and <colour>|<colour> and <size>)
    - <noun>(,|:| -) (<size> and <colour>|<size>, <colour>|the <size> <colour> one)
  <colour> thing:
    - (something|anything|whatever is|whatever's) <colour>
    - (<colour> something|thing <that> <colour>|object <that> <colour>)
  <size> thing:
    - (something|anything|whatever is|whatever's) <size>
    - (<size> something|thing <that> <size>|object <that> <size>)
  <size> <colour> thing:
    - (something|anything|whatever is|whatever's|thing <that>|object <that>|one <that>) (<size> and <colour>|<colour> and <size>|<size>, <colour>)
    - <size> (thing|object|one) (<that>|in) <colour>
    - <colour> <size> (thing|object|one)
  <colour> <noun>:
    - <noun> (<that>|<that>|in|painted|coloured|colored|that's painted|of the colour|with the color) <colour>
    - <noun>(,| -) the <colour> one
  <size> <noun>:
    - <noun> (<that> <size>|of <size> size|that's on the <size> side)
    - <noun>(,| -) the <size> one
    - <size> one of the <noun>s
patterns:
  <a>:
    - <ask> <the> <a><end>
    - <opening> (any|a|the|just the) <a> (will do|is fine|would be great|it is|is all i need)<end>
    - (off to|over to|away to) <the> <a> (with you|you go)<end>
    - <ask> <the> <a><end>
    - <ask> <any> <a>(|| over there| in this room| in the room| you can see| somewhere here| in the corner)<end>
    - <opening> <the> <a> <is_goal><end>
    - <opening> <see> <the> <a>(| here| in here| over there| somewhere| in this room)(?|.|,) (<request>|) <go_there><end>
    - (look around and|look around,|have a look round and|ignore the rest and|of all these objects,|forget the others, just|turn around and|out of everything here,) <go> <the> <a><end>
  <a> next to <b>:
    - <ask> <the> <a> <link> <by> <the> <b><end>
    - <ask> <the> <a> <link> <by> <the> <b><end>
    - <ask> <any> <a> <link> <by> <the> <b><end>
    - <ask> <any> <a> <link> <by> <the> <b><end>
    - <opening> <the> <a> <link> <by> <the> <b> <is_goal><end>
    - <ask> <the> <a>(,|.|;| -|:) (the one|the one that's|it's|it is|you know, the one|i mean the one|specifically the one|it should be|you'll find it|it sits) <by> <the> <b><end>
    - <ask> <any> <a> (with|that has|which has|that's got|having) <the> <b> (sitting |standing |||)<nearby><end>
    - (<ask> <any>|) <a> (with|with|that has|which has) (a|an|another|the|) <b> <nearby><end>
    - <ask> <any> <a> (whose neighbour is <the> <b>|whose neighbor is <the> <b>|that <the> <b> is <by>|keeping <the> <b> company|that neighbours <the> <b>|that borders <the> <b>)<end>
    - <opening> <see> <the> <a> <link> <by> <the> <b>(?|.|,| -|;) (<request>|) <go_there><end>
    - (which|what) <a> is <by> <the> <b>? <go_there><end>
    - (if there's more than one|of the two|there may be several, so|there are a few but|out of all of them)(,|) (<go>|<want>) <the> <a> <by> <the> <b><end>
    - <opening> (look |||)<by> <the> <b>(,|) (there is|there's|you'll see|you'll find|is|sits|stands|you will find) <the> <a>(,|.|;| -) <go_there><end>
    - <opening> (<see>|find|locate|look for|look at|spot) <the> <b>(?|.|,|;| and|, then| and then) (<go>|<go>|<want>) <the> <a> <link> <by> (it|it|that)<end>
    - <opening> <the> <b> (has|has got) <the> <a> <nearby>(,|.|;| -) <go_there><end>
    - <opening> <see> <the> <b>(?|.|,) (<the> <a> <by> it <is_goal>|there's <the> <a> <by> it, <go_there>|<by> it is <the> <a>. <go_there>)<end>
    - <opening> (look|go|search|over|) <by> <the> <b>(,| and|:) (<go>|<want>|for) <the> <a><end>
    - <ask> <the> <b>'s (neighbour|neighbor), <the> <a><end>
  <a>, then <b>:
    - <start> (<first>||) <go> <the> <a><then> <go2> <the> <b><end>
    - <start> (<first>||) <go> <the> <a><then> <go2> <the> <b><end>
    - <start> <go> <the> <a> first(<then>|<then>|,| and) <go2> <the> <b>(||| second| last| after| next| afterwards| after that)<end>
    - <opening> (<first>|<want>|) <the> <a>(| first)<then> <go2> <the> <b><end>
    - <opening> <the> <a> (first|1st|comes first|is first|to start|is number one|is your first stop)(,|.|;| and|, and) <the> <b> (second|2nd|next|last|after|afterwards|comes second|comes next|is next|after that|to finish|is number two|is your second)<end>
    - <ask> <the> <a>(,|) (followed by|and on to|and thence to|ahead of|prior to|before|before|on the way to|on your way to|en route to) <the> <b><end>
    - <start> <go> <the> <a>(| first)(,|) (before|before|prior to) <going> <the> <b><end>
    - <start> <go> <the> <a>(,|) (and|then|and then) (carry on|continue|move on|keep going|press on|continue on|go on|move along|head on) to <the> <b><end>
    - (<start> <begin>|<first> <go>|your first stop is|first up is|first is) <the> <a>(,|.|;| and|, and|<then>) (<finish>|<finish>|your second is|the last stop is|second is|next is|the next one is) <the> <b><end>
    - (<ask>|two stops:|two things:|in order:|the order is|route:|visit these in order:|sequence:) <the> <a>(,| and|, and) <the> <b>(,|) (in that order|in this order|in order|in sequence|one after the other)<end>
    - (two stops:|in order:|the order is|route:|visit in order:|sequence:|) <the> <a> (->|>|-->|=>|then|to|and then|, then) <the> <b><end>
    - (step 1|step one|1|first|first stop|stop one|one|1st|task 1)(:|.|,|) (<go>|) <the> <a>(.|,|;|) (step 2|step two|2|second|second stop|stop two|two|2nd|task 2)(:|.|,|) (<go>|) <the> <b><end>
    - <start> (go|walk|head|travel|move) (from|first to) <the> <a>(| over| and on|, then) to <the> <b><end>
    - <opening> (<once> <gone>|<once> <gone>|after|after <going>|following|having reached|having visited|having been to|from) <the> <a>(,|,|) (<request>||) (<go>|<go>|<want>|<finish>|move on to) <the> <b>(|| next)<end>
    - <ask> <the> <b>(|,|, but| but) (after|after|only after|after <going>|<once> <gone>|<once> <gone>|following|not until <gone>|not before <going>|not before) <the> <a>(|| first)<end>
    - <ask> <the> <b>(,|) (via|by way of|passing by|stopping first at|with a first stop at|having first visited|having been to) <the> <a><end>
    - (<ask>|<start> <finish>|your final goal is|the last stop is|eventually <go>) <the> <b>(,|.|;|) (but|though|but|however) (first <go> <the> <a>|<go> <the> <a> first|<go> <the> <a> beforehand|before that <go> <the> <a>|<begin> <the> <a>|you have to <go> <the> <a> first|<the> <a> comes first|<go> <the> <a> on the way|<go> <the> <a> before that)<end>
    - <opening> (before|before <going>|before <going>|prior to|prior to <going>|on your way to|on the way to) <the> <b>(,|,|) (<request>||) (<go>|<go>|<go>|first <go>) <the> <a>(|| first)<end>
    - <opening> (<dont> <go>|don't touch|leave|hold off on|no going to) <the> <b> (until|till|before|unless) <gone> <the> <a><end>
    - <opening> (leave|save|keep|do) <the> <b> (for last|till last|for later|for the end|until the end|last|second)(,|.|;| and| -) (<go> <the> <a> first|<begin> <the> <a>|<the> <a> comes first|first <go> <the> <a>)<end>
    - <opening> <the> <b> (is second|comes second|comes last|is last|second|last|can wait|comes later|is the final stop)(,|.|;| and| -) (<the> <a> first|<the> <a> comes first|<the> <a> is first|first <go> <the> <a>|<begin> <the> <a>|<go> <the> <a> first)<end>
    - <opening> (<the> <b> comes after <the> <a>|<the> <a> comes before <the> <b>|<the> <b> follows <the> <a>|<the> <a> has to come before <the> <b>)<end>
  <a> that is not <colour>:
    - <ask> <any> <a> <isnt> (coloured |painted |||||)<colour><end>
    - <ask> <any> <a> <isnt> <colour><end>
    - <ask> <any> <a><proviso> (in |||)<colour><end>
    - <ask> <any> <a><except> (the|the|any|a) <colour> <one><end>
    - <ask> <any> <a>(.|,|;| -) <colour> (ones|things|) <ruled_out>(|.|!)
    - <ask> <any> (non-|non |not-|not )<colour> <a><end>
    - <ask> <any> <a>(,|) (in|of|with|) (any|a|some|whatever) (colour|color) (but|except|other than|besides|apart from|that isn't) <colour><end>
    - <opening> (<avoid>|no|i don't want) (the <colour> <one>|anything <colour>|<colour>)(,|.|;| and| -) (<go>|<want>|) (<any>|the other) <a><instead><end>
    - <opening> (<any> <a> <isnt> <colour> <is_goal>|<see> <the> <a> <isnt> <colour>. <go_there>|which <a> isn't <colour>? <go_there>|any <a> will do<proviso> <colour>)<end>
    - <opening> (<avoid>|<dont> <go>) the <colour> <a>(,|.|;| -) (<go>|<want>) (the other one|another one|a different one|one of a different colour|the other)<end>
    - <ask> <any> <a><except> the <colour> <a><end>
  <a> that is not <size>:
    - <ask> <any> <a> <isnt> <size><end>
    - <ask> <any> <a> <isnt> (<size>|the <size> one|a <size> one)<end>
    - <ask> <any> <a><proviso> <size><end>
    - <ask> <any> <a><except> (the|the|any|a) <size> <one><end>
    - <ask> <any> <a>(.|,|;| -) <size> (ones|things|) <ruled_out>(|.|!)
    - <ask> <any> (non-|non |not-|not |not-so-)<size> <a><end>
    - <ask> <any> <a>(,|) (in|of|) (any|a) size (but|except|other than) <size><end>
    - <opening> (<avoid>|no|i don't want) (the <size> <one>|anything <size>)(,|.|;| and| -) (<go>|<want>|) (<any>|the other) <a><instead><end>
    - <opening> (<any> <a> <isnt> <size> <is_goal>|<see> <the> <a> <isnt> <size>. <go_there>|which <a> isn't <size>? <go_there>|any <a> will do<proviso> <size>)<end>
    - <opening> (<avoid>|<dont> <go>) the <size> <a>(,|.|;| -) (<go>|<want>) (the other one|another one|a different one|the other)<end>
    - <ask> <any> <a><except> the <size> <a><end>
  <a> that is not a <shape>: &not_a_shape
    - <ask> <any> <a> <isnt> (a|a|an|the|shaped like a) <shape><end>
    - <ask> <any> <a> <isnt> (a <shape>|an <shape>|<shape>-shaped|<shape> shaped)<end>
    - <ask> <any> <a><proviso> (a|a|an|the|) <shape><end>
    - <ask> <any> <a><except> (the|the|any|a|) <shape><end>
    - <ask> <any> <a>(.|,|;| -) (<shape>s|the <shape>|a <shape>) <ruled_out>(|.|!)
    - <ask> <any> (non-|non )<shape> <a><end>
    - <ask> <any> <a>(,|) (in|of|) (any|a) shape (but|except|other than) (a|) <shape><end>
    - <opening> (<avoid>|no|i don't want) (the|any|) <shape>(,|.|;| and| -) (<go>|<want>|) (<any>|the other) <a><instead><end>
    - <opening> (<any> <a> <isnt> a <shape> <is_goal>|<see> <the> <a> <isnt> a <shape>. <go_there>|which <a> isn't a <shape>? <go_there>|any <a> will do<proviso> a <shape>)<end>
  <a> that is not an <shape>: *not_a_shape
no_goal:
  <a>:
    - <opening> <small_talk>(|.|!)
    - (<start> <go>|<want>) <the> (<colour> |<size> ||)<unknown><end>
    - <opening> <dont> <go> <the> (<size> |)(<colour> |)<shape>(|.|!)
