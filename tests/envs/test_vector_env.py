"""The batched simulator behind `gymnasium.make_vec`, and the observation keys of the built-in tasks."""

import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

import lgrl
from lgrl.envs.navigation import NavigationTask

ALL_OBSERVATIONS = {"depth": True, "top_view": True, "frame_stack": 3}


def run_random_steps(env, step_count=70):
    env.action_space.seed(0)
    results = [env.reset(seed=3)]
    for _ in range(step_count):
        results.append(step := env.step(env.action_space.sample()))
        if env.metadata["autoreset_mode"] == AutoresetMode.DISABLED and (done := step[2] | step[3]).any():
            results.append(env.reset(options={"reset_mask": done}))
    return results


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("NavV1", {}),
        ("NavV3", ALL_OBSERVATIONS | {"mission": "tokens"}),
        ("ArmR2", ALL_OBSERVATIONS | {"mission": "vector"}),
    ],
)
def test_the_batched_env_returns_the_same_results_as_sync_vector_env(name, settings, mode):
    name, settings = f"lgrl/{name}-v0", settings | {"image_size": (16, 16)}
    batched_env = gymnasium.make_vec(name, 4, autoreset_mode=mode, **settings)
    sync_env = gymnasium.make_vec(name, 4, "sync", {"autoreset_mode": mode}, **settings)
    with closing(batched_env), closing(sync_env):
        assert isinstance(batched_env, VectorEnv) and not isinstance(batched_env, SyncVectorEnv)
        assert (batched_env.observation_space, batched_env.action_space) == (
            sync_env.observation_space,
            sync_env.action_space,
        )
        results = run_random_steps(batched_env)
        assert data_equivalence(results, run_random_steps(sync_env), exact=True)
        assert all(batched_env.observation_space.contains(step[0]) for step in results)
        assert sum(bool(step[-1]) for step in results) > 0


def generate_sb3_steps(name, actions):
    from lgrl.sb3 import make_vec_env

    with closing(make_vec_env(name, 4, image_size=(16, 16))) as env:
        env.seed(3)
        env.reset()
        for action in actions:
            observation, reward, done, infos = env.step(action)
            final_images = [
                info.get("terminal_observation", {"image": image})["image"]
                for info, image in zip(infos, observation["image"], strict=True)
            ]
            truncated, success = (
                [info.get(key, False) for info in infos] for key in ("TimeLimit.truncated", "is_success")
            )
            yield np.stack(final_images), observation["image"], reward, done, truncated, success


def generate_torchrl_steps(name, actions):
    from torchrl.envs.utils import check_env_specs

    from lgrl.torchrl import make_vec_env

    with closing(make_vec_env(name, 4, image_size=(16, 16))) as env:
        check_env_specs(env)
        env.set_seed(3)
        tensordict = env.reset()
        for action in actions:
            step, tensordict = env.step_and_maybe_reset(tensordict.set("action", action))
            columns = (step["next", key][:, 0] for key in ("reward", "done", "truncated", "is_success"))
            yield step["next", "image"], tensordict["image"], *columns


@pytest.mark.parametrize("generate_steps", [generate_sb3_steps, generate_torchrl_steps])
@pytest.mark.parametrize("name", ["lgrl/NavV1-v0", "lgrl/ArmR1-v0"])
def test_adapters_return_the_same_episodes_including_final_observations(name, generate_steps):
    with closing(gymnasium.make_vec(name, 4, image_size=(16, 16), autoreset_mode=AutoresetMode.SAME_STEP)) as env:
        env.action_space.seed(0)
        actions, done_count = [env.action_space.sample() for _ in range(60)], 0
        env.reset(seed=3)
        for action, actual in zip(actions, generate_steps(name, actions), strict=True):
            observation, reward, terminated, truncated, info = env.step(action)
            final_images, done = observation["image"].copy(), terminated | truncated
            for env_index in np.flatnonzero(done):
                final_images[env_index], done_count = info["final_obs"][env_index]["image"], done_count + 1
            success = info["final_info"]["is_success"] if info else done
            expected = final_images, observation["image"], reward, done, truncated, success
            assert all(np.allclose(left, np.asarray(right)) for left, right in zip(expected, actual, strict=True))
    assert done_count >= 4


def test_a_vector_env_of_one_environment_autoresets():
    with closing(gymnasium.make_vec("lgrl/NavV1-v0", 1)) as env:
        env.reset(seed=0)
        steps = [env.step([0]) for _ in range(27)]
    assert [step[1].item() for step in steps[23:]] == pytest.approx([-0.01, -0.11, 0, -0.01])


def test_goals_can_be_requested_and_tokens_decode_to_the_mission():
    with closing(gymnasium.make_vec("lgrl/NavV1-v0", 2, mission="tokens", goals=["tree"])) as env:
        tokens = env.reset(options={"goal": ["Toy", "tree"]})[0]["mission"]
        assert [" ".join(env.vocabulary[token] for token in mission) for mission in tokens] == [
            "get the toy",
            "get the tree",
        ]
        for invalid_actions in ([0, 3], [0, -1], [0], [0.5, 1]):
            with pytest.raises(ValueError, match=r"one of 0 \(left\)"):
                env.step(invalid_actions)


def test_all_observation_keys_pass_check_env_and_frames_stack_oldest_first():
    with (
        gymnasium.make("lgrl/NavV1-v0", **ALL_OBSERVATIONS) as stacked_env,
        gymnasium.make("lgrl/NavV1-v0", depth=True) as plain_env,
    ):
        check_env(stacked_env.unwrapped)
        frames = [plain_env.reset(seed=0)[0], plain_env.step(0)[0]]
        stacked_env.reset(seed=0)
        observation = stacked_env.step(0)[0]
    for key in ("image", "depth"):
        assert np.array_equal(observation[key], np.dstack([frames[0][key], frames[0][key], frames[1][key]]))


def test_the_top_view_renders_the_agent_and_objects_at_their_positions():
    simulator, env_indices = NavigationTask("apartment", (96, 192), top_view=True).simulator(1), np.zeros(1, int)
    image, state = simulator.reset(env_indices, env_indices)["top_view"][0].astype(int), simulator.state
    x, z, heading = state.pose[0]
    marker_position = x + 0.3 * np.cos(heading), z - 0.3 * np.sin(heading)
    for colour, position in (((255, 0, 255), marker_position), ((0, 0, 255), state.object_poses[0, 3, :2])):
        column, row = (np.array(position) - (9, 3.85)) * 191 / 18 + (96, 48)
        assert image[int(row), int(column)].tolist() == pytest.approx(colour, abs=3)


ASYNC_SCRIPT = """
import multiprocessing, sys
import gymnasium, lgrl, numpy as np, pytest

def check_async_env(name, backend):
    async_env = gymnasium.make_vec(name, 2, "async", backend=backend)
    batched_env = gymnasium.make_vec(name, 2)
    for seed in range(4):
        missions = async_env.reset(seed=seed)[0]["mission"]
        assert missions == batched_env.reset(seed=seed)[0]["mission"] and all(missions), missions
    actions = async_env.action_space.sample()
    observation, reward, *_ = async_env.step(actions)
    assert observation["mission"] == missions and np.allclose(reward, batched_env.step(actions)[1])
    async_env.close()

if __name__ == "__main__":
    check_async_env("lgrl/ArmR1-v0", "batched")
    check_async_env("lgrl/NavV1-v0", "batched")
    assert "pyglet" not in sys.modules
    gymnasium.make("lgrl/NavV1-v0", backend="miniworld").reset()
    check_async_env("lgrl/NavV1-v0", "miniworld")
    assert multiprocessing.get_start_method() == multiprocessing.get_all_start_methods()[0]
    with pytest.raises(ValueError, match="spawn"):
        gymnasium.make_vec("lgrl/NavV1-v0", 1, "async", {"context": "fork"}, backend="miniworld").reset()
"""


def test_async_environments_work_with_the_default_start_method_even_after_the_parent_used_opengl(tmp_path):
    (script_path := tmp_path / "script.py").write_text(ASYNC_SCRIPT)
    result = subprocess.run([sys.executable, script_path], capture_output=True, text=True, timeout=240, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("task", ["v1", "r1"])
def test_a_run_with_all_observation_keys_trains_with_methods_and_can_be_analysed(task, run_lgrl, tmp_path):
    options = [f"--task.{name}={value}" for name, value in ALL_OBSERVATIONS.items()] + ["--task.image_size", "[16, 16]"]
    options += ["-c", "method/gdan", "-c", "method/vae", "-c", "method/rad", "--data.num_envs", 4, "--steps", 128]
    options += ["--data.learning_starts", 0, "--data.batch_size", 4] * (task == "r1")
    options += ["--data.validation_episodes", 2, "--data.test_episodes", 2, "--run_dir", tmp_path]
    run_lgrl("fit", "-c", f"task/{task}", *options)
    run_lgrl("predict", "--run_dir", tmp_path, "--episodes", 1)
    run_lgrl("saliency", tmp_path, "--episodes", 1, "--method", "gradient,occlusion", "--out", tmp_path / "maps")
    agent = lgrl.load(tmp_path)
    with agent.make_env() as env:
        assert env.action_space.contains(agent.act(env.reset(seed=0)[0]))
