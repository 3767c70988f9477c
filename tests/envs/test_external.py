"""`GymnasiumTask` and `MiniGridTask`, and the lifecycle of their worker processes."""

import json
import os
import re
import signal
from contextlib import closing

import gymnasium
import numpy as np
import psutil
import pytest
from probes import compute_baseline_success_rate, have_equal_weights, read_metrics
from processes import find_descendants, has_exited, start_lgrl_process, wait_until

import lgrl
from lgrl.envs.external import GymnasiumTask, MiniGridTask
from lgrl.envs.external.spec import convert_action
from lgrl.errors import UserError

ENV_ID = "outside_envs:Lamps-v0"
FIT_LAMPS = ["fit", "--env", ENV_ID, "--data.num_envs", "16", "--data.validate_every", "1024", "--network.memory", "32"]
FIT_LAMPS += ["--data.validation_episodes", "20", "--data.test_episodes", "100", "--model.reward_scale", "1"]
FRAME_STACK_WRAPPER = {"gymnasium.wrappers.FrameStackObservation": {"stack_size": 4}}
TRUST_OPTIONS = ["--trust", "outside_envs"]


def test_a_run_learns_with_two_workers_and_registers_rare_missions(run_lgrl, run_expecting_error, tmp_path):
    options = ["-c", "method/gdan", "--task.arguments", "{rare: 0.01}", "--task.goal_pattern", "the (.*) lamp"]
    run_lgrl(
        *FIT_LAMPS,
        *options,
        "--task.workers",
        2,
        "--steps",
        10240,
        "--model.entropy_weight",
        0.1,
        "--run_dir",
        tmp_path,
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["success_rate"] > 0.95 and set(summary["per_goal"]) == {"red", "green"}
    assert "--trust outside_envs" in run_expecting_error("test", "--run_dir", tmp_path)
    assert run_lgrl("test", "--run_dir", tmp_path, *TRUST_OPTIONS, "--json").json["per_goal"] == summary["per_goal"]

    agent = lgrl.load(tmp_path, trust="outside_envs")
    assert len(agent.module.missions.vectors.vocabulary) == 4
    env = agent.make_env()
    assert env.step(agent.act(env.reset(seed=1)[0]))[1] == 1
    out = run_lgrl("play", tmp_path, "press the green lamp now", *TRUST_OPTIONS).out
    assert "Nearest trained goal: green" in out and out.count("goal (green) was met") == 4
    assert (
        "no object masks"
        in run_lgrl(
            "saliency", tmp_path, *TRUST_OPTIONS, "--method", "gradient", "--episodes", 4, "--out", tmp_path / "maps"
        ).out
    )


@pytest.mark.parametrize("agent", ["drqn", "sac"])
def test_extending_a_replay_run_is_exact_for_any_worker_count(agent, run_lgrl, tmp_path):
    arguments = json.dumps({"continuous": agent == "sac", "grey": True, "rare": 0.01})
    command = [*FIT_LAMPS[:-2], "-c", f"agent/{agent}", "-c", "method/gace", "--task.arguments", arguments]
    command += ["--data.learning_starts", 0, "--data.batch_size", 4]
    command += ["--model.epsilon_steps", 50_000] * (agent == "drqn")
    run_lgrl(*command, "--task.workers", 2, "--steps", 768, "--run_dir", tmp_path / "a")
    for steps in (256, 768):
        run_lgrl(*command, "--task.workers", 0, "--steps", steps, "--run_dir", tmp_path / "b")
    assert have_equal_weights(tmp_path / "a", tmp_path / "b")


def test_wrappers_accept_arguments_and_frames_can_be_resized():
    wrappers = {"gymnasium.wrappers.ClipReward": {"max_reward": 0.25}}
    task = GymnasiumTask(ENV_ID, {"has_success_key": False}, wrappers, success="won", image_size=(32, 32), workers=0)
    simulator, env_indices = task.simulator(8), np.arange(8)
    assert simulator.reset(env_indices, env_indices)["image"].shape == (8, 32, 32, 3)
    step = simulator.step(env_indices, env_indices % 2)
    assert set(step["reward"]) == {0, 0.25} and (step["success"] == (step["reward"] > 0)).all()


def test_an_environment_with_no_mission_and_its_answer_in_a_fourth_channel_is_learned(
    run_lgrl, run_expecting_error, tmp_path
):
    command = [
        *FIT_LAMPS,
        "--task.arguments",
        "{bare: true, channels: 4}",
        "--task.workers",
        0,
        "--encoder.model",
        "none",
    ]
    assert "no missions" in run_expecting_error(*command, "-c", "method/gace", "--run_dir", tmp_path)
    out = run_lgrl(*command, "-c", "method/ae", "--steps", 4096, "--until", 1, "--run_dir", tmp_path).out
    assert "Success rate: 100.0%" in out
    agent = lgrl.load(tmp_path, trust="outside_envs")
    env = agent.make_env()
    assert all(agent.reset() or env.step(agent.act(env.reset(seed=seed)[0]))[1] for seed in range(10))
    assert list(run_lgrl("test", "--run_dir", tmp_path, *TRUST_OPTIONS, "--controls", "--json").json["controls"]) == [
        "random"
    ]
    assert run_lgrl("predict", "--run_dir", tmp_path, *TRUST_OPTIONS, "--episodes", 1).out.startswith(
        "succeeded in 1 steps"
    )
    run_lgrl("saliency", tmp_path, *TRUST_OPTIONS, "--episodes", 2, "--method", "all", "--out", tmp_path / "maps")
    assert "no missions" in run_expecting_error("play", tmp_path, "anything", *TRUST_OPTIONS)


@pytest.mark.parametrize(
    ("settings", "shapes"),
    [
        ({"arguments": {"channels": 7}, "image_size": (32, 32)}, {"image": (32, 32, 7)}),
        ({"arguments": {"channels": 4}, "channels": 3}, {"image": (16, 20, 3)}),
        ({"extra_keys": ["side"], "mission_key": None}, {"image": (16, 20, 3), "side": (1,)}),
        ({"arguments": {"bare": True}, "wrappers": FRAME_STACK_WRAPPER}, {"image": (16, 20, 12)}),
    ],
)
def test_observations_keep_all_their_channels_frames_and_keys(settings, shapes):
    task = GymnasiumTask(ENV_ID, workers=0, **settings)
    assert {key: space.shape for key, space in task.observation_space.items()} == shapes


def test_stacked_frames_are_ordered_oldest_first_and_keep_their_mission():
    task, env_indices = MiniGridTask(wrappers=FRAME_STACK_WRAPPER, workers=0), np.zeros(1, int)
    simulator = task.simulator(1)
    initial, step = simulator.reset(env_indices, env_indices), simulator.step(env_indices, env_indices)
    assert initial["mission"][0].startswith("go to the") and step["image"].shape == (1, 56, 56, 12)
    assert np.array_equal(step["image"][..., 6:9], initial["image"][..., 9:])
    assert not np.array_equal(step["image"][..., 9:], initial["image"][..., 9:])


def test_miniworld_levels_train_and_their_instances_render_independently(run_lgrl, tmp_path):
    options = ["--task.arguments", "{max_episode_steps: 8}", "--task.workers", 1, "--data.num_envs", 2, "--steps", 32]
    options += ["--data.validation_episodes", 2, "--data.test_episodes", 2, "--run_dir", tmp_path]
    assert "on 2 held-out episodes" in run_lgrl("fit", "--env", "MiniWorld-OneRoom-v0", *options).out
    task, env_indices = GymnasiumTask("miniworld:MiniWorld-MazeS3-v0", workers=0), np.arange(2)
    frames = []
    for num_envs in (1, 2):
        with closing(task.simulator(num_envs)) as simulator:
            simulator.reset(env_indices[:num_envs], env_indices[:num_envs])
            frames.append(
                [simulator.step(env_indices[:num_envs], env_indices[:num_envs] * 0)["image"][0] for _ in range(12)]
            )
    np.testing.assert_array_equal(*frames)


def test_a_held_out_variant_is_scored_with_the_test_episodes(encoder_options, run_lgrl, run_expecting_error, tmp_path):
    command = [
        *FIT_LAMPS,
        *encoder_options,
        "--task.workers",
        0,
        "--steps",
        256,
        "--run_dir",
        tmp_path / "run",
        "--task.held_out",
    ]
    assert "must match" in run_expecting_error(*command, "{wide: {arguments: {channels: 5}}}")
    assert "Did you mean 'arguments'" in run_expecting_error(*command, "{hard: {argument: {fault: unwinnable}}}")
    assert "With hard: 0.0%" in run_lgrl(*command, "{hard: {arguments: {fault: unwinnable}}}").out
    score = run_lgrl("test", "--run_dir", tmp_path / "run", *TRUST_OPTIONS, "--json").json
    assert score["success_rate"] > 0.3 and score["held_out"]["hard"]["episodes"] == 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"arguments": {"has_success_key": False}}, "Set --task.success to one of: reward, won."),
        ({"mission_key": "task"}, "have no 'task'"),
        ({"extra_keys": ["reward"]}, "the key 'reward' is reserved"),
        ({"arguments": {"colour": 1}}, "unexpected keyword argument 'colour'"),
        ({"env": "outside_envs:Lamp-v0"}, "Did you mean 'Lamps-v0'"),
        ({"env": "absent:Lamps-v0"}, "Cannot import absent"),
        ({"env": "CartPole-v1"}, "must be a 2-D to 4-D uint8 array"),
        ({"env": "minigrid:MiniGrid-Empty-5x5-v0"}, "add -c task/minigrid"),
        ({"image_key": "pixels"}, "They have image, mission"),
        ({"wrappers": {"builtins.print": None}}, "not a gymnasium.Wrapper"),
        ({"goal_pattern": "("}, "not a regular expression"),
    ],
)
def test_an_incompatible_environment_raises_an_error_before_training(settings, message):
    with pytest.raises(UserError, match=re.escape(message)):
        GymnasiumTask(**{"env": ENV_ID, "workers": 0} | settings).require_trainable()


@pytest.fixture
def encoder_options(tmp_path):
    """Return the options for a small word-vector encoder, which loads quickly."""
    (tmp_path / "words.txt").write_text("press 1 0 0\nlamp 1 0 0\nred 0 1 0\ngreen 0 0 1\nbed 1 1 0")
    return ["-c", "encoder/vectors", "--encoder.path", tmp_path / "words.txt"]


def test_a_success_rate_of_zero_is_reported(encoder_options, run_lgrl, tmp_path):
    options = ["--task.arguments", "{fault: unwinnable}", "--task.success", "reward", "--task.workers", 0]
    assert (
        "Success rate: 0.0%"
        in run_lgrl(*FIT_LAMPS, *encoder_options, *options, "--steps", 256, "--run_dir", tmp_path / "run").out
    )


@pytest.mark.parametrize(
    ("rewards", "success"),
    [([0, 0, 1], 1), ([-1, -1, -1], 1), ([-1, -1, 0], 1), ([0, 0, 0], 0), ([0], 0), ([-0.1, -1], 0), ([1, -1, 0], 0)],
)
def test_the_terminated_criterion_uses_the_rewards_to_exclude_failures(rewards, success):
    task = GymnasiumTask("outside_envs:Scripted-v0", {"rewards": rewards}, success="terminated", workers=0)
    task.require_trainable()
    assert compute_baseline_success_rate(task, 4, use_expert=False) == success


def test_a_nan_reward_raises_an_error_that_names_the_environment(encoder_options, run_expecting_error, tmp_path):
    options = ["--task.arguments", "{fault: nan}", "--task.workers", 0, "--steps", 256, "--run_dir", tmp_path / "run"]
    assert "Lamps-v0 returned a reward of nan" in run_expecting_error(*FIT_LAMPS, *encoder_options, *options)


def test_each_value_of_an_integer_action_gets_an_equal_interval():
    space = gymnasium.spaces.Box(-1, 1, (1,), np.int64)
    actions = [convert_action(space, np.array([action]))[0] for action in np.linspace(-1, 1, 300)]
    assert np.unique(actions, return_counts=True)[1].tolist() == [100, 100, 100]


@pytest.mark.parametrize(
    ("env", "settings", "steps"),
    [("MiniGrid-Empty-16x16-v0", {}, 1024), ("MiniGrid-Empty-16x16-v0", {"max_steps": 30}, 30)],
)
def test_a_level_is_truncated_at_its_own_limit_unless_max_steps_is_set(env, settings, steps):
    env = MiniGridTask(env, tile_size=3, workers=0, **settings).make_env()
    env.reset(seed=0)
    assert next(step for step in range(1, 2000) if env.step(0)[3]) == steps


def test_minigrids_view_size_changes_the_image_and_symbolic_wrappers_are_rejected():
    narrow_task = MiniGridTask(wrappers={"minigrid.wrappers.ViewSizeWrapper": {"agent_view_size": 3}}, workers=0)
    image, full_image = (task.make_env().reset(seed=0)[0]["image"] for task in (narrow_task, MiniGridTask(workers=0)))
    assert image.shape == (24, 24, 3) and np.array_equal(image, full_image[-24:, 16:40])
    with pytest.raises(UserError, match="FullyObsWrapper returns symbolic observations"):
        MiniGridTask(wrappers={"minigrid.wrappers.FullyObsWrapper": None}, image_size=(32, 32), workers=0)


@pytest.mark.parametrize("workers", [0, 1])
def test_only_the_named_module_is_imported_from_the_working_directory(workers, encoder_options, tmp_path):
    (tmp_path / "random.py").write_text("open('ran', 'w')")
    (tmp_path / "my_envs.py").write_text("import outside_envs")
    options = ["--env", "my_envs:Lamps-v0", "--task.workers", workers, "--steps", 16, "--run_dir", "run"]
    with start_lgrl_process(*FIT_LAMPS, *encoder_options, *options, log_path=tmp_path / "log", cwd=tmp_path) as process:
        process.join(120)
    assert process.exitcode == 0 and not (tmp_path / "ran").exists(), (tmp_path / "log").read_text()


def read_event_pids(path, event):
    lines = path.read_text().splitlines() if path.exists() else []
    return sorted(int(line.split()[1]) for line in lines if line.startswith(event))


@pytest.mark.parametrize(("workers", "fault"), [(0, None), (2, None), (0, "raises"), (2, "raises")])
def test_every_environment_is_closed(workers, fault, encoder_options, run_lgrl, tmp_path):
    arguments = json.dumps({"event_log": str(tmp_path / "events.txt"), "fault": fault})
    options = ["--task.arguments", arguments, "--task.workers", workers, "--steps", 512, "--run_dir", tmp_path / "run"]
    run_lgrl(*FIT_LAMPS, *encoder_options, *options, expected_exit_code=2 if fault else 0)
    assert (
        len(read_event_pids(tmp_path / "events.txt", "closed"))
        == len(read_event_pids(tmp_path / "events.txt", "created"))
        > 16
    )


@pytest.mark.parametrize("stop_signal", [None, signal.SIGTERM, signal.SIGKILL])
def test_a_hung_worker_ends_the_run_and_all_its_processes_are_killed(stop_signal, encoder_options, run_lgrl, tmp_path):
    event_log_path = tmp_path / "events.txt"
    options = [
        "--task.arguments",
        json.dumps({"event_log": str(event_log_path), "fault": "hangs", "has_child_process": True}),
    ]
    options += ["--data.num_envs", 2, "--data.validate_every", 64, "--data.validation_episodes", 2]
    options += ["--task.workers", 1, "--run_dir", tmp_path / "run", *["--task.timeout", 4] * (stop_signal is None)]
    with start_lgrl_process(*FIT_LAMPS, *encoder_options, *options, log_path=tmp_path / "log") as process:
        wait_until(lambda: read_event_pids(event_log_path, "hung") or not process.is_alive())
        if stop_signal:
            os.kill(process.pid, stop_signal)
        process.join(40)
        assert process.exitcode == {None: 2, signal.SIGTERM: 143, signal.SIGKILL: -9}[stop_signal]
    assert stop_signal == signal.SIGKILL or "has hung" in (tmp_path / "log").read_text()
    assert len(read_metrics(tmp_path / "run")) == 2
    pids = read_event_pids(event_log_path, "created")
    wait_until(lambda: not any(psutil.pid_exists(pid) and not has_exited(psutil.Process(pid)) for pid in pids), 20)


def find_workers(pid):
    return find_descendants(pid, "import serve_requests")


@pytest.mark.parametrize(("fault", "message"), [("dies", "died, by SIGKILL"), ("raises", "no such lamp"), (None, "")])
def test_no_worker_outlives_a_run_that_fails_or_is_killed(fault, message, encoder_options, tmp_path):
    options = [*encoder_options, "--task.workers", 2]
    options += ["--task.arguments", json.dumps({"fault": fault}), "--run_dir", tmp_path / "run"]
    with start_lgrl_process(*FIT_LAMPS, *options, log_path=tmp_path / "log") as process:
        wait_until(lambda: len(find_workers(process.pid)) == 2)
        workers = find_workers(process.pid)
        if fault is None:
            wait_until((tmp_path / "run/metrics.csv").exists)
            process.kill()
        process.join(60)
        log = (tmp_path / "log").read_text()
        assert process.exitcode == (2 if fault else -9) and message in log and "Traceback" not in log
    wait_until(lambda: all(map(has_exited, workers)), 10)


def test_minigrid_task_matches_the_package_and_has_the_expected_random_success_rate():
    from minigrid.wrappers import RGBImgPartialObsWrapper

    task, env_indices = MiniGridTask(workers=0), np.zeros(1, int)
    observation, _ = RGBImgPartialObsWrapper(gymnasium.make("MiniGrid-GoToDoor-5x5-v0")).reset(seed=7)
    initial = task.simulator(1).reset(env_indices, env_indices + 7)
    np.testing.assert_array_equal(initial["image"][0], observation["image"])
    assert initial["mission"][0] == observation["mission"]
    assert 0.05 < compute_baseline_success_rate(task, 400, use_expert=False) < 0.14


@pytest.mark.parametrize(
    ("level", "tile_size", "view_size"),
    [("BabyAI-PutNextLocal-v0", 8, 7), ("MiniGrid-DoorKey-5x5-v0", 5, 7), ("MiniGrid-MultiRoom-N2-S4-v0", 8, 5)],
)
def test_cached_tiles_equal_minigrids_rendering(level, tile_size, view_size):
    from minigrid.wrappers import RGBImgPartialObsWrapper, ViewSizeWrapper

    wrappers = {"minigrid.wrappers.ViewSizeWrapper": {"agent_view_size": view_size}}
    env = MiniGridTask(level, tile_size, wrappers, workers=0).make_env()
    reference_env = RGBImgPartialObsWrapper(ViewSizeWrapper(gymnasium.make(level), view_size), tile_size)
    for seed, actions in enumerate(np.random.default_rng(0).integers(6, size=(20, 20))):
        assert np.array_equal(env.reset(seed=seed)[0]["image"], reference_env.reset(seed=seed)[0]["image"])
        for action in actions:
            assert np.array_equal(env.step(action)[0]["image"], reference_env.step(action)[0]["image"])
