# PPO with grounding and imitation, on fetch
presets: [task/fetch, method/grounding, method/imitation, method/paraphrase]
