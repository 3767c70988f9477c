"""The keywords of `gymnasium.make` and `make_vec`, and the arguments of `reset`."""

from contextlib import closing
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import lgrl
from lgrl.errors import UserError

V1 = "lgrl/NavV1-v0"
ENV_IDS = [env_id for env_id in gymnasium.registry if env_id.startswith("lgrl/")]
V3_PATH = Path(lgrl.__file__).parent / "envs/navigation/scenes/v3.yaml"
make_vec = partial(gymnasium.make_vec, num_envs=2)
with_each_factory = pytest.mark.parametrize("make_env", [gymnasium.make, make_vec])


@with_each_factory
@pytest.mark.parametrize(
    ("name", "loose_settings", "exact_settings"),
    [
        ("NavV1", {"image_size": 20}, {"image_size": (20, 20)}),
        ("NavV1", {"image_size": np.array([16.0, 24.0])}, {"image_size": (16, 24)}),
        ("NavV1", {"goals": "tree"}, {"goals": ["tree"]}),
        ("NavV1", {"goals": "tree, toy"}, {"goals": ["tree", "toy"]}),
        ("NavV1", {"goals": {"tree", "toy", "medicine"}}, {"goals": ["medicine", "toy", "tree"]}),
        ("NavV1", {"depth": "false", "frame_stack": "2"}, {"frame_stack": 2}),
        ("NavV1", {"scene": V3_PATH, "disable_env_checker": True}, {"scene": "v3"}),
        ("NavV1", {"render_size": 20}, {"render_size": (20, 20)}),
        ("NavV2", {"unseen": "no"}, {}),
        ("Homes", {"rooms": 4, "clutter": 2.0}, {"rooms": (4, 4), "clutter": 2}),
        ("ArmR1", {"boxes": np.float64(2), "goals": "red"}, {"boxes": 2, "goals": ["red"]}),
    ],
)
def test_loosely_typed_keywords_equal_their_converted_values(make_env, name, loose_settings, exact_settings):
    results = []
    for settings in (loose_settings, exact_settings):
        with closing(make_env(f"lgrl/{name}-v0", render_mode="rgb_array", **settings)) as env:
            results.append([(env.reset(seed=seed), env.render()) for seed in range(4)])
    assert data_equivalence(*results, exact=True)


@with_each_factory
@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("NavV1", {"image_size": (64, 64, 3)}, r"image_size must be of type tuple\[int, int\], got \[64, 64, 3\]"),
        ("NavV1", {"image_size": 64.5}, "image_size must be"),
        ("NavV1", {"frame_stack": True}, "frame_stack must be of type int, got True"),
        ("NavV1", {"goals": 3}, "goals must be"),
        ("NavV1", {"scene": 3}, "scene must be"),
        ("NavV1", {"distance": "walkng"}, "Unknown distance 'walkng'. Did you mean 'walking'"),
        ("NavV1", {"mission": "token"}, "Unknown mission 'token'. Did you mean 'tokens'"),
        ("NavV1", {"mission": "vector", "encoder": "sentence"}, "encoder must be .*GoalEncoder"),
        ("NavV1", {"imagesize": 64}, "Unknown keyword 'imagesize'. Did you mean 'image_size'"),
        ("NavV1", {"max_steps": 5}, "Did you mean 'max_episode_steps'"),
        ("NavV1", {"seed": 0}, r"reset\(seed=...\)"),
        ("NavV1", {"goal": "tree"}, r"Pass goals=\[...\]"),
        ("NavV1", {"task": "v2"}, "task must be"),
        ("NavV1", {"autoreset_mode": "same_step"}, "autoreset_mode"),
        ("Homes", {"top_view": True}, "Unknown keyword 'top_view'"),
        ("ArmR1", {"reward": "spars"}, "Unknown reward 'spars'. Did you mean 'sparse'"),
    ],
)
def test_an_invalid_keyword_raises_an_error_that_names_it(make_env, name, settings, message):
    with pytest.raises(UserError, match=message):
        make_env(f"lgrl/{name}-v0", **settings)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_every_id_accepts_a_scalar_image_size(env_id):
    with closing(make_vec(env_id, image_size=20)) as env:
        assert env.observation_space["image"].shape == (2, 20, 20, 3)


@pytest.mark.parametrize("settings", [{"num_envs": 2.5}, {"max_episode_steps": 0}, {"max_episode_steps": "five"}])
def test_an_invalid_count_raises_an_error_that_names_it(settings):
    with pytest.raises(UserError, match=f"{next(iter(settings))} must be"):
        make_vec(V1, **settings)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("limit", [5, -1])
def test_max_episode_steps_truncates_as_gymnasiums_time_limit_does(mode, limit):
    settings = {"max_episode_steps": limit, "image_size": (16, 16)}
    batched_env = gymnasium.make_vec(V1, 8, autoreset_mode=mode, **settings)
    sync_env = gymnasium.make_vec(V1, 8, "sync", {"autoreset_mode": mode}, **settings)
    with closing(batched_env), closing(sync_env):
        endings = set()
        for env in (batched_env, sync_env):
            env.reset(seed=0)
        for _ in range(40):
            step = batched_env.step(actions := np.full(8, 2))
            assert data_equivalence(step[:4], sync_env.step(actions)[:4], exact=True)
            endings |= set(zip(step[2].tolist(), step[3].tolist(), strict=True))
            if mode == AutoresetMode.DISABLED and (done := step[2] | step[3]).any():
                for env in (batched_env, sync_env):
                    env.reset(options={"reset_mask": done})
    assert endings - {(False, False)} >= ({(False, True), (True, True)} if limit == 5 else {(True, False)})


@pytest.mark.parametrize("settings", [{}, {"render_size": (32, 32)}])
@with_each_factory
def test_render_before_reset_raises_reset_needed(make_env, settings):
    with closing(make_env(V1, render_mode="rgb_array", **settings)) as env, pytest.raises(ResetNeeded, match="reset"):
        env.unwrapped.render()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": {"reset_mask": np.array([0, 1])}}, r"reset_mask must be a boolean array of shape \(2,\)"),
        ({"options": {"reset_mask": np.array([True])}}, "reset_mask"),
        ({"options": {"gaol": "tree"}}, "Unknown reset option 'gaol'. Did you mean 'goal'"),
        ({"options": {"goal": "tre"}}, "Unknown goal 'tre'"),
        ({"options": {"goal": ["tree"] * 3}}, "reset option goal must be one value"),
        ({"options": {"episode": -1}}, "episode must be an integer"),
        ({"options": {"episode": 1.5}}, "episode must be an integer"),
        ({"options": "tree"}, "options must be a dictionary"),
    ],
)
@with_each_factory
def test_an_invalid_reset_raises_an_error_and_changes_no_state(make_env, arguments, message):
    with closing(make_env(V1)) as env, closing(make_env(V1)) as reference_env:
        env.reset(seed=0)
        reference_env.reset(seed=0)
        is_unknown_option = make_env is gymnasium.make and "reset_mask" in message
        with pytest.raises(UserError, match="Unknown reset option 'reset_mask'" if is_unknown_option else message):
            env.reset(seed=5, **arguments)
        assert data_equivalence(env.reset(), reference_env.reset(), exact=True)


@pytest.mark.parametrize("seed", [-1, 1.5, [0, 1.5], "0"])
def test_an_invalid_seed_raises_an_error_that_names_it(seed):
    with closing(make_vec(V1)) as env, pytest.raises(UserError, match="seed must be a non-negative integer"):
        env.reset(seed=seed)


def test_reset_seeds_np_random_and_sampling_from_it_changes_no_episode():
    with closing(make_vec(V1)) as env:
        env.reset(seed=3)
        expected = env.reset()
        env.reset(seed=3)
        assert env.np_random_seed == 3 and env.np_random.random() == np.random.default_rng(3).random()
        assert data_equivalence(env.reset(), expected, exact=True)
        assert env.np_random_seed == 3


def test_none_in_a_reset_option_leaves_that_environment_to_its_seed():
    with closing(gymnasium.make_vec(V1, 4)) as env, gymnasium.make(V1) as single_env:
        goals, episodes = [None, "toy", None, "tree"], [None, None, 7, 8]
        observation, _ = env.reset(seed=0, options={"goal": goals, "episode": episodes})
        for env_index, options in enumerate([{}, {"goal": "toy"}, {"episode": 7}, {"goal": "tree", "episode": 8}]):
            expected, _ = single_env.reset(seed=env_index, options=options)
            assert data_equivalence({key: values[env_index] for key, values in observation.items()}, expected, True)
