# Plain PPO on V3
presets: [task/v3, method/paraphrase]
defaults: {encoder: encoder/vectors}
