# PPO with grounding and imitation, on objectnav
presets: [task/objectnav, method/grounding, method/imitation, method/paraphrase]
