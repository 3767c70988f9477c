import pytest
import yaml
from probes import have_equal_weights, read_metrics

import lgrl
from lgrl.runs.directory import RunDirectory

NETWORK = {"convolutions": [[8, 4, 4]], "features": 32, "memory": 16, "state": 32, "bfloat16": False}
DATA = {"num_envs": 16, "validation_episodes": 40, "test_episodes": 2}
REPLAY = {"learning_starts": 0, "steps_per_update": 64, "batch_size": 8}


def train_on_lamps(agent, scale, run_dir, steps=512, **model):
    task = {
        "arguments": {"bare": True, "continuous": agent == "sac"},
        "wrappers": {"outside_envs.ScaledReward": {"scale": scale}},
        "workers": 0,
    }
    settings = {"task": task, "network": NETWORK, "data": DATA | (REPLAY if agent in ("drqn", "sac") else {})}
    model |= {"epsilon_steps": 256} if agent == "drqn" else {}
    lgrl.fit(f"agent/{agent}", env="outside_envs:Lamps-v0", run_dir=run_dir, steps=steps, model=model, **settings)


@pytest.mark.parametrize("agent", ["ppo", "a2c", "drqn", "sac"])
def test_an_external_environments_reward_scale_does_not_change_learning(agent, tmp_path):
    """Scaling by a power of two is exact in floating point. The second run is also stopped and continued."""
    train_on_lamps(agent, 2.0**-10, tmp_path / "small")
    train_on_lamps(agent, 2.0**10, tmp_path / "large", steps=256)
    train_on_lamps(agent, 2.0**10, tmp_path / "large")
    assert have_equal_weights(tmp_path / "small", tmp_path / "large")
    assert 1 < abs(float(read_metrics(tmp_path / "large")[-1]["train/return"])) <= 768


def test_a2c_learns_from_a_tiny_reward_and_an_explicit_scale_multiplies_the_raw_reward(tmp_path):
    train_on_lamps("a2c", 2.0**-10, tmp_path / "default", steps=4096, learning_rate=3e-3)
    train_on_lamps("a2c", 2.0**-10, tmp_path / "explicit", steps=4096, learning_rate=3e-3, reward_scale=2**10 / 0.75)
    assert float(read_metrics(tmp_path / "default")[-1]["val/success_rate"]) == 1
    assert have_equal_weights(tmp_path / "default", tmp_path / "explicit")


@pytest.mark.parametrize(("agent", "setting", "value"), [("ppo", "reward_scale", 0.1), ("drqn", "reward_limit", 1)])
def test_a_scenes_goal_reward_does_not_change_learning(agent, setting, value, tmp_path):
    def train_on_scene(scale):
        rules = {"max_steps": 25, "goal_reward": 10 * scale, "step_reward": -scale / 64, "wrong_target_reward": -scale}
        run_dir, data = tmp_path / str(scale), DATA | (REPLAY if agent == "drqn" else {})
        (scene := tmp_path / f"{scale}.yaml").write_text(yaml.safe_dump({"extends": "v1", "rules": rules}))
        task = {"scene": scene, "image_size": [16, 16]}
        lgrl.fit(f"agent/{agent}", task=task, network=NETWORK, data=data, steps=512, run_dir=run_dir)
        return run_dir

    standard, small = train_on_scene(1), train_on_scene(2**-10)
    assert (
        have_equal_weights(standard, small) and RunDirectory(standard).read_stored_config()["model"][setting] == value
    )
