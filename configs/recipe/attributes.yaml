# PPO with GACE and hindsight, on attributes
presets: [task/attributes, method/gace, method/hindsight, method/paraphrase]
