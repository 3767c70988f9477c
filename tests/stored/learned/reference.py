"""Run by release 0.3: what each stored agent saw, did and expected in its first episodes."""

from pathlib import Path

import numpy as np

import lgrl

for folder in sorted(path.parent for path in Path().glob("*/config.yaml")):
    agent, rows, values = lgrl.load(folder, trust="outside_envs"), [], []
    module = agent.module
    module.network.attention.register_forward_hook(lambda _, __, output, values=values: values.append(output[0]))
    with agent.make_env() as env:
        for seed in range(100):
            (observation, _), done, first = env.reset(seed=seed), False, True
            agent.reset()
            while not done and len(rows) < 24:
                rows.append(observation | {"is_init": first, "action": agent.act(observation)})
                observation, _, terminated, truncated, _ = env.step(rows[-1]["action"])
                done, first = terminated or truncated, False
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    np.savez_compressed(folder / "reference.npz", **columns, output=np.stack(values))
