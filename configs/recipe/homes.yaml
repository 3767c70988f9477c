# PPO with GACE, hindsight and imitation, on homes
presets: [task/homes, method/gace, method/hindsight, method/imitation, method/paraphrase]
defaults: {encoder: encoder/vectors}
