# Plain PPO on V2
presets: [task/v2, method/paraphrase]
defaults: {encoder: encoder/vectors}
