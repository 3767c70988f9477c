# Plain PPO on V1
presets: [task/v1, method/paraphrase]
defaults: {encoder: encoder/vectors}
