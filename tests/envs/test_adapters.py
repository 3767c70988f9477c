"""The adapters for Stable-Baselines3 and TorchRL."""

import copy
import pickle
import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

from lgrl import sb3, torchrl
from lgrl.errors import UserError

V1 = "lgrl/NavV1-v0"
ENV_IDS = [env_id for env_id in gymnasium.registry if env_id.startswith("lgrl/")]


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_the_default_sb3_policy_acts_in_every_id_with_default_settings(env_id):
    with closing(sb3.make_vec_env(env_id, 2)) as env:
        assert env.observation_space["image"].shape == ((48, 48, 3) if "Arm" in env_id else (36, 48, 3))
        model = PPO("MultiInputPolicy", env, seed=0, device="cpu", policy_kwargs={"ortho_init": False})  # faster init
        assert np.isfinite(env.step(model.predict(env.reset())[0])[1]).all()


@pytest.mark.parametrize(
    ("options", "env_options"),
    [
        ({"goal": "toy"}, [{"goal": "toy"}] * 3),
        ([{"goal": "toy"}, {}, {"episode": 7}], [{"goal": "toy"}, {}, {"episode": 7}]),
    ],
)
def test_sb3_options_apply_to_the_next_reset_only(options, env_options):
    settings = {"image_size": (16, 16), "mission": "tokens"}
    with closing(sb3.make_vec_env(V1, 3, **settings)) as env, gymnasium.make(V1, **settings) as single_env:
        env.seed(0)
        env.set_options(options)
        observations = env.reset(), env.reset()
        for env_index in range(3):
            expected = single_env.reset(seed=env_index, options=env_options[env_index])[0], single_env.reset()[0]
            for observation, expected_observation in zip(observations, expected, strict=True):
                assert all(
                    np.array_equal(observation[key][env_index], expected_observation[key]) for key in observation
                )
        env.set_options({"gaol": "toy"})
        with pytest.raises(UserError, match="Unknown reset option 'gaol'"):
            env.reset()


def test_sb3_does_not_bootstrap_an_episode_that_terminates_at_max_episode_steps():
    for limit, expected in ((24, True), (25, False)):  # V1 terminates at step 25
        with closing(sb3.make_vec_env(V1, 1, max_episode_steps=limit)) as env:
            env.seed(0)
            env.reset()
            infos = [env.step(np.zeros(1, int))[3][0] for _ in range(limit)]
        assert infos[-1]["TimeLimit.truncated"] == expected


@pytest.mark.parametrize("adapter", [sb3, torchrl])
def test_adapters_reject_an_unsupported_vectorization_mode(adapter):
    with pytest.raises(UserError, match="vectorization_mode='async'"):
        adapter.make_vec_env(V1, 2, vectorization_mode="async")


def move_forward(tensordict):
    return tensordict.set("action", torch.full(tensordict.batch_size, 2))


def test_a_torchrl_rollout_until_all_are_done_has_one_whole_episode_per_environment():
    with closing(torchrl.make_vec_env(V1, 8)) as env, gymnasium.make(V1) as single_env:
        env.set_seed(0)
        rollout = env.rollout(100, move_forward, break_when_any_done=False, break_when_all_done=True)["next"]
        lengths = set()
        for env_index in range(8):
            single_env.reset(seed=env_index)
            steps = [single_env.step(2)]
            while not steps[-1][2]:
                steps.append(single_env.step(2))
            episode = rollout[env_index, : len(steps)]
            assert np.array_equal(episode["image"], [step[0]["image"] for step in steps])
            assert episode["reward"][:, 0].tolist() == pytest.approx([step[1] for step in steps])
            assert episode["done"][:, 0].tolist() == [step[2] for step in steps]
            assert rollout["is_success"][env_index, -1].item() == steps[-1][4]["is_success"]
            lengths.add(len(steps))
    assert len(lengths) > 1 and rollout.shape == (8, max(lengths))


def test_a_torchrl_step_mask_pauses_an_environment_in_mid_episode():
    with closing(torchrl.make_vec_env(V1, 2, max_episode_steps=2)) as env:
        start = env.reset(options={"episode": 0})
        first = env.step(move_forward(start.clone()).set("_step", torch.tensor([True, False])))["next"]
        second = env.step(move_forward(first.clone()))["next"]
        third = env.step(move_forward(second.clone()).set("_step", torch.tensor([False, True])))["next"]
    assert not torch.equal(first["image"][0], start["image"][0])
    assert torch.equal(first["image"][1], start["image"][1]) and first["reward"][1] == 0
    assert torch.equal(second["image"][1], first["image"][0])
    assert [step["truncated"][:, 0].tolist() for step in (second, third)] == [[True, False], [True, True]]


def test_torchrl_reset_accepts_seed_and_options_and_rejects_other_keywords():
    with closing(torchrl.make_vec_env(V1, 2)) as env, closing(gymnasium.make_vec(V1, 2, mission="vector")) as reference:
        arguments = {"seed": 4, "options": {"goal": "toy"}}
        observation = env.reset(**arguments)
        assert all(np.array_equal(observation[key], values) for key, values in reference.reset(**arguments)[0].items())
        with pytest.raises(UserError, match="keyword of reset 'goal'"):
            env.reset(goal="toy")


def test_torchrl_accepts_bfloat16_actions_that_require_gradients():
    states = []
    with closing(torchrl.make_vec_env("lgrl/ArmR1-v0", 1, image_size=(16, 16))) as env:
        for dtype in (torch.bfloat16, torch.float32):
            env.set_seed(0)
            action = torch.full((1, 3), 0.5, dtype=dtype, requires_grad=True)
            states.append(env.step(env.reset().set("action", action))["next", "state"])
    assert torch.equal(*states)


@pytest.mark.parametrize("copy_env", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_a_torchrl_environment_continues_identically(copy_env):
    with closing(torchrl.make_vec_env(V1, 2)) as env:
        env.set_seed(0)
        env.reset()
        with closing(copy_env(env)) as env_copy:
            assert (env_copy.rollout(4, move_forward) == env.rollout(4, move_forward)).all()


def test_importing_and_using_the_torchrl_adapter_leaves_the_start_method_unset():
    script = (
        "import multiprocessing; from lgrl.torchrl import make_vec_env; make_vec_env('lgrl/NavV1-v0', 2).rollout(2); "
        "print(multiprocessing.get_start_method(allow_none=True))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stdout == "None\n", result.stderr
