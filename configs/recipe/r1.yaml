# Plain SAC on R1
presets: [task/r1, method/paraphrase]
defaults: {encoder: encoder/vectors}
