# Model-written phrases, synonyms and sentences without a goal, which the other corpora share.
phrases:
  go:
    - (go|walk|head|move|drive|run|come|get|roll|wander|scoot|hurry|travel|proceed|navigate) (over |on over |up |straight |back |||||)to
    - (go|walk|head|move|steer|advance|drive|work your way|make your way) (toward|towards|to)
    - (pop|nip|trundle|zip|dash|toddle|stroll|march|mosey|shuffle|hop|swing|race|hustle|scurry|amble|trot|zoom) (over |along |off |across |down |)to
    - go to
    - (go to|goto|go 2|goin to|go too|go)
    - (find|locate|reach|approach|visit|touch|tag|seek|spot|target|hit|bump|tap|pick|choose|select|identify|get)
    - (find|locate|reach|approach|visit|touch|do)
    - (go |go and |come and |try and ||)(find|look for|search for|seek out|track down|hunt down|hunt for|check out|check on|look at|inspect|see|have a look at)
    - (head|aim|make|make a beeline|set a course|set off|go|shoot|run) for
    - (take|bring|lead|guide|walk|get|point|direct|escort) (me|us) (over ||)to
    - (get|take|move|drag|haul|steer) (yourself|your wheels|your butt) (over ||)to
    - (stop|stand|wait|park|park yourself|go stand|go and stand|go and wait|pull up|end up|meet me|position yourself) (at|by|in front of|next to|beside|near)
    - (get|move|come|go|step) (close|closer|right up|up|up close|near|next) to
    - (show me|find me|get me|find your way to|report to|return to|arrive at|swing by|stop by|drop by|home in on|help me find)
  the: [the, the, the, the, the, the, the, the, the, the, "(a|that|)", "(a|an|that|this|teh|da|)", "(that|)"]
  greeting:
    - (hey|hi|hello|ok|okay|right|alright|so|well|yo|oi|um|uh|hmm|listen|now|next up|good|great|quick|sorry|excuse me)(,|,|!||)
    - (hey|hi|hello|ok|okay|right|good morning|morning|dear|yo|come on|go on|thanks)(,|) (robot|bot|buddy|mate|pal|friend|dear|love|there|dude|little guy|agent|man)(,|.|!|)
    - (robot|bot|agent|buddy|mate|right then|okay then|all right|new task|one more thing|easy one|quick job|last one|here we go|listen up|right-o)(,|:|.|!| -)
    - (when you get a chance|when you're ready|whenever you can|if you don't mind|if it's not too much trouble|if you have a second|sorry to bother you|when you have a moment|if possible|no rush but|this time|for this one|as soon as you can),
  request:
    - (please|pls|plz|kindly|just|now|quickly|simply|carefully|slowly)
    - (can|could|would|will) (you|you|u|ya) (please |just |maybe |kindly |possibly |quickly ||||)
    - (i want|i need|i'd like|i would like|we need|i'd love|i'd love for|i'm asking|i'm gonna need) you to
    - (you should|you need to|you have to|you must|you gotta|you'll want to|you are to|you can|you'd better|you're going to)
    - (try to|let's|go ahead and|time to|make sure you|be sure to|need to|gotta|why don't you|how about you|don't forget to|remember to|mind if we|shall we|can we)
    - (do me a favour and|do me a favor and|be a dear and|be a pal and|hurry up and|be so kind as to|would you be able to|do you think you could|any chance you could|it'd be great if you could|i was wondering if you could|i'd appreciate it if you'd|would you mind if i asked you to)
    - (your task is to|your job is to|the goal is to|all you have to do is|the plan is to|your mission is to|what i want is for you to)
  opening: ["(||)", "(||)", "(||)", "<greeting>"]
  start: ["<opening> (<request>|)"]
  closing:
    - (,|) (please|pls|plz|thanks|thank you|thx|cheers|ta|ty|for me|for me please|now|asap|quickly|right now|right away|mate|buddy|ok|lol|if you can|if you would)(.|!||)
    - ", (will you|would you|could you|can you|yeah|okay|alright|got it|understood)?"
    - " and (stop|stop there|wait|wait there|stay there|stay put|stand there|park there|you're done|that's it|wait for me|let me know|touch it|stop in front of it|stand next to it|report back)(.||)"
    - (.|,|!) (thanks a lot|thank you so much|much appreciated|that's all|off you go|go on|hurry|no rush|take your time|good luck|chop chop|you can't miss it|that's the one|go get it|easy|as fast as you can|be quick|don't dawdle|there's a good robot)(.|!||)
  end: ["(|.)", "(|.)", "(|.|!|?|...|!!)", "(|.|?)", "<closing>", "<closing>"]
  it: [it, it, that, that one, there, this one]
  go_there: ["(go|head|walk|get|move|run|drive) (over ||)(there|to it|to that|to that one)", "(find|reach|get|touch|approach|go find|go get|go for|take me to|head for) (it|that|that one)", "(that's|that is|it's) (the one|your target|your goal|where you go|where i want you|what i want)", "(go|off you go)"]
  want:
    - (your|the|today's|our|my|next) (goal|target|destination|objective|next stop|stop)( is|:| is| will be| =)
    - (goal|target|destination|objective|dest|next|wanted|to find)(:| -|)
    - (i|we) (want|need|would like|am after|really need|gotta find|need to get to|need to find|want to see|can't find|have to reach|choose|pick|mean)
    - (i'm|we're|you're|i am|you are) (looking for|after|searching for|headed for|heading to|going to|trying to find|off to|aiming for)
    - (i need you|i want you|i'd like you|you should be|you should end up|you're needed|you belong) (at|by|next to|over by|over at)
    - (you want|you need|it's|make it|how about|what about|off to|over to|to|on to|onward to|straight to|head's up, it's)
    - (where is|where's|wheres|which way is|which way to|do you know where to find|how do i get to|have you seen|can you see|any idea where i can find)
    - (the one|what|the thing|the object) (i want|you want|you need|we need|i'm after|you're looking for|to find|to go to) is
    - (would you mind|do you mind|mind|how about|fancy|try|start) (going to|heading to|walking to|finding|moving to|locating|heading over to|popping over to|taking me to|looking for)
  is_goal:
    - is (where you should go|where i want you|where you're going|where we're headed|where you need to be|your destination|your goal|your target|the target|the one|the one you want|the one i want|what i need|what you're after|next|it|waiting)
    - (,|.|-|?|;|:) <go_there>
  see: ["(see|do you see|you see|can you see|notice|spot|you know|remember|there is|there's|there should be|somewhere there's|you'll see|you will find)"]
  dont: ["(do not|don't|dont|never|please don't|please do not|you must not|you shouldn't|there's no need to|i don't want you to|whatever you do, don't)"]
  avoid: ["(avoid|stay away from|keep away from|keep clear of|steer clear of|ignore|skip|forget|forget about|never mind|leave|not|don't touch|don't go to|do not go to|don't bother with|don't go near)"]
  small_talk:
    - (hello|hi|hey there|good morning|good evening|good night|goodbye|bye|see you later|thanks|thank you|well done|good job|sorry|ok|yes|no|maybe|never mind|forget it|cancel|oops|haha|wow|hmm|test|asdf|qwerty uiop|blah blah)(| robot| mate| everyone)
    - (how are you|who are you|what are you|what can you do|who made you|how old are you|are you alive|are you a robot|do you like me|what's your name|can you hear me|are you there|do you dream|what do you think|why are you so slow|is your battery low)(| today| then)?
    - (what is|what's|tell me|do you know|explain) (the capital of france|the meaning of life|the weather like|seven plus five|the population of india|the speed of light|quantum physics|your favourite colour|the square root of nine|the history of rome|a joke|a secret|something funny|who won the election)
    - (sing|dance|jump|spin around|do a backflip|stand still|stop|halt|freeze|wait|shut down|turn off|reboot|power down|be quiet|stay where you are|do nothing|go away|turn left|turn right|turn around|go forward|back up|slow down|speed up|say something|wave|count to ten|speak german)(| now| twice| for me| a bit| please)
    - (i|we|she|he|they|my neighbour|my brother) (went to spain last year|met an old friend yesterday|voted on tuesday|like penguins|don't believe in ghosts|lost the match|think you are great|used to live in paris|had a strange week|got married in june|said nothing)
    - (the sky is very high|elephants never forget|the economy is slowing down|paris is lovely in spring|life is short|the quick brown fox jumps over the lazy dog|whales are mammals|that was interesting|this makes no sense|you are funny|once upon a time|lorem ipsum dolor)
fillers:
  # The other corpora's goals are here too, for the tasks that lack them.
  unknown: [airport, alligator, apple, attic, balcony, banana, basement, beach, boat, bridge, bus, camera, castle, cat, cellar, cinema, cow, dinosaur, dog, dragon, drum, elephant, elevator, exit, garden, giraffe, hamster, hat, helicopter, horse, hospital, keys, lake, mailbox, moon, mountain, museum, parrot, passport, pharmacy, pizza, pond, postman, restaurant, river, rocket, roof, school, shoes, skateboard, spaceship, stairs, station, submarine, supermarket, swimming pool, sword, tent, tractor, train, trampoline, treadmill, unicorn, violin, volcano, wallet, zoo, fridge, toilet, piano, bicycle, ladder, kitchen, television, bathtub, telescope, car, tree, mushroom]
synonyms:
  small: [little, little, tiny, smaller, (mini|miniature|smallest|teeny|wee|petite|compact|puny|dinky|diminutive|itty-bitty|teensy|lil|small-sized|smallish|pint-sized|undersized|baby|littler|minuscule|short)]
  large: [big, big, huge, (bigger|larger), (giant|biggest|largest|massive|enormous|oversized|jumbo|great big|hefty|gigantic|large-sized|big old|bulky|chunky|whopping|ginormous|sizeable|colossal|full-size|tall)]
  red: [(crimson|scarlet|reddish|ruby|cherry|cherry-red|maroon|burgundy|blood-red|tomato-red|rosy|vermilion), (bright red|dark red|red-coloured|red colored)]
  green: [(emerald|greenish|lime|jade|olive|grass-green|mint|leafy green|forest green|moss-coloured), (bright green|dark green|green-coloured|green colored)]
  blue: [(azure|navy|bluish|blueish|cobalt|sapphire|sky-blue|royal blue|cerulean|ocean-blue|blu), (bright blue|dark blue|blue-coloured|blue colored)]
  yellow: [(golden|gold|yellowish|lemon|mustard|amber|canary|banana-coloured|sunny yellow|yellowy|yello), (bright yellow|pale yellow|yellow-coloured|yellow colored)]
  purple: [violet, (violet|lilac|lavender|mauve|purplish|plum|magenta|grape-coloured|amethyst|purply), (bright purple|dark purple|purple-coloured|purple colored)]
  white: [(ivory|whitish|cream|snow-white|pale|off-white|pearl|snowy|milky|chalk-white), (plain white|pure white|white-coloured|white colored)]
  box: [cube, cube, block, crate, (square|carton|brick|chest|cuboid|boxy thing|square thing|square one|cube-shaped object|box-shaped thing|cubes|boxes)]
