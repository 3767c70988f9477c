# PPO with GACE, hindsight and imitation, on relations
presets: [task/relations, method/gace, method/hindsight, method/imitation, method/paraphrase]
