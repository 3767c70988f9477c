# Plain DRQN in the apartment
presets: [task/apartment, method/paraphrase]
