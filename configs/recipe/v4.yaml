# Plain PPO on V4
presets: [task/v4, method/paraphrase]
defaults: {encoder: encoder/vectors}
