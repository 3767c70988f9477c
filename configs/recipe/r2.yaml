# Plain SAC on R2
presets: [task/r2, method/paraphrase]
defaults: {encoder: encoder/vectors}
