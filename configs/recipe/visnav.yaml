# PPO with GACE and hindsight, on the GACE authors' maps; it needs --task.maps DIR
presets: [task/visnav, method/gace, method/hindsight, method/paraphrase]
task: {observation: floor}
defaults: {encoder: encoder/vectors}
