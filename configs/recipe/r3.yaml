# Plain SAC on R3
presets: [task/r3, method/paraphrase]
defaults: {encoder: encoder/vectors}
