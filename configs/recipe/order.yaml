# PPO with GACE, hindsight and imitation, on order
presets: [task/order, method/gace, method/hindsight, method/imitation, method/paraphrase]
