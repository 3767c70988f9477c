# PPO with GACE, hindsight and imitation, on mixed
presets: [task/mixed, method/gace, method/hindsight, method/imitation, method/paraphrase]
