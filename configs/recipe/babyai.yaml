# PPO with GACE, on BabyAI's GoToLocal
presets: [task/babyai, method/gace]
