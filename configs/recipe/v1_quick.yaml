# The quickest way to 90% on V1: PPO with GACE
presets: [task/v1_quick, method/gace, method/paraphrase]
defaults: {encoder: encoder/vectors}
