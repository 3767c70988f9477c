import csv
import json
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from probes import ContinuousDoors, Doors

import lgrl
from lgrl.envs.episodes import select_expert_actions
from lgrl.envs.splits import create_split_episodes
from lgrl.envs.task_config import build_named_task
from lgrl.errors import UserError
from lgrl.sb3 import make_vec_env


def find_door(observation):
    colour = Doors.GOAL_COLOURS[Doors.GOAL_NAMES.index(observation["mission"].split()[-1])]
    return int(observation["image"][0, ::4, colour].argmax())


class RememberingPolicy:
    """Solves Doors with a delay, and only if `reset` is called for each episode. Raises after `max_episodes`."""

    def __init__(self, max_episodes=None):
        self.episode_count, self.max_episodes = 0, max_episodes

    def reset(self):
        if self.episode_count == self.max_episodes:
            raise KeyboardInterrupt
        self.door, self.episode_count = None, self.episode_count + 1

    def act(self, observation):
        self.door = find_door(observation) if self.door is None else self.door
        return self.door


class BatchedPolicy:
    def __init__(self):
        self.doors, self.batch_sizes = {}, set()

    def act_batch(self, observations, episode_starts):
        self.batch_sizes.add(len(episode_starts))
        for index in np.flatnonzero(episode_starts):
            self.doors[index] = find_door({key: values[index] for key, values in observations.items()})
        return [self.doors[index] for index in range(len(episode_starts))]


def walk_forward(observation):
    return "forward"


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_functions_objects_and_batched_policies_get_the_same_score():
    batched = BatchedPolicy()
    score = lgrl.evaluate(RememberingPolicy(), Doors(delay=2), episodes=20)
    assert score["success_rate"] == 1 and score["interval"] == [pytest.approx(0.8389, abs=1e-4), 1]
    assert lgrl.evaluate(batched, Doors(delay=2), episodes=20, num_envs=8) == score and batched.batch_sizes == {8}
    assert lgrl.evaluate(find_door, Doors(), episodes=20) == score
    assert lgrl.evaluate(find_door, Doors(delay=2), episodes=60)["success_rate"] < 0.5  # it has no memory


def test_each_split_has_its_official_size():
    assert [lgrl.evaluate(BatchedPolicy(), Doors(), split)["episodes"] for split in ("Validation", "test")] == [
        400,
        1000,
    ]


def test_a_loaded_run_gets_its_own_test_score(v1_run):
    summary, agent = json.loads((v1_run / "summary.json").read_text()), lgrl.load(v1_run)
    score = lgrl.evaluate(agent, "v1")
    assert score == {key: summary[key] for key in score} and {"path_efficiency", "privileged"} <= set(score)
    # Through `reset` and `act`, as any other policy, it plays the same episodes.
    wrapper = type("Wrapper", (), {"reset": staticmethod(agent.reset), "act": staticmethod(agent.act)})()
    assert lgrl.evaluate(wrapper, "v1", episodes=12)["goals"] == lgrl.evaluate(agent, episodes=12)["goals"]
    with pytest.raises(UserError, match=r"takes image 32×48×3.*The task has image 64×64×3"):
        lgrl.evaluate(agent, "v1", image_size=64)


def test_a_language_model_agent_gets_large_frames_and_action_names():
    observations = []

    def answer_stop(observation):
        observations.append(observation)
        return " Stop.\n"

    score = lgrl.evaluate(answer_stop, "task/ObjectNav", episodes=3, image_size=(96, 144), text_actions=True)
    assert score["episodes"] == len(observations) == 3 and observations[0]["image"].shape == (96, 144, 3)
    assert observations[0]["action_names"] == ("left", "right", "forward", "stop")
    assert [observation["mission"] for observation in observations] == [
        "go to the stove",
        "go to the fridge",
        "go to the toaster",
    ]


@pytest.mark.parametrize("name", ["objectnav", "mixed", "v2"])
def test_the_image_size_does_not_change_the_episodes(name):
    small, large = (
        create_split_episodes(build_named_task(name, {"image_size": size}), "test", range(12)).play(
            select_expert_actions
        )
        for size in ((32, 48), (64, 64))
    )
    assert small.actions == large.actions and small.final["mission"].tolist() == large.final["mission"].tolist()


def test_a_held_out_condition_is_a_split():
    score = lgrl.evaluate(lambda _: "stop", "objectnav", "new words", episodes=6)
    assert set(score["per_goal"]) == {"blender", "towel", "crib", "fireplace", "printer", "lawnmower"}


def test_the_controls_play_the_policy_under_other_instructions():
    controls = lgrl.evaluate(find_door, Doors(), episodes=60, controls=True)["controls"]
    assert controls["expert"] == 1 and controls["other_instruction"] == 0 and 0.15 < controls["random"] < 0.5


def test_another_instruction_never_asks_for_the_same_object_and_destination():
    missions, goals = [], ["book to bed", "book from desk to bed", "mug to sofa"]

    def record_mission(observation):
        missions.append(observation["mission"])
        return 0

    lgrl.evaluate(record_mission, "fetch", episodes=3, controls=True, goals=goals, max_steps=1)
    assert missions[3:] == ["put the mug on the sofa", "put the mug on the sofa", "put the book on the bed"]


def test_an_interrupted_evaluation_continues_to_the_same_score_and_file(tmp_path):
    task, path, reference = Doors(delay=1), tmp_path / "new" / "rows.csv", tmp_path / "reference.csv"
    expected = lgrl.evaluate(RememberingPolicy(), task, episodes=10, output=reference)
    with pytest.raises(KeyboardInterrupt):
        lgrl.evaluate(RememberingPolicy(max_episodes=6), task, episodes=10, output=path)
    assert len(read_rows(path)) == 6
    path.write_bytes(path.read_bytes()[:-4])  # as a kill during the write leaves it
    policy = RememberingPolicy()
    assert lgrl.evaluate(policy, task, episodes=10, output=path, resume=True) == expected and policy.episode_count == 5
    assert path.read_bytes() == reference.read_bytes() and list(path.parent.iterdir()) == [path]
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # as a spreadsheet may save it
        rows = csv.reader(reference.read_text().splitlines())
        csv.writer(file, delimiter=";").writerows([["My results"], *rows, [""] * 11])
    assert lgrl.evaluate(RememberingPolicy(max_episodes=0), task, episodes=10, output=path, resume=True) == expected


def test_continuous_actions_are_resumed(tmp_path):
    def act(observation):
        return [0.7 * (find_door(observation) - 1)]

    for episode_count in (4, 8):
        score = lgrl.evaluate(act, ContinuousDoors(), episodes=episode_count, output=tmp_path / "a.csv", resume=True)
        assert score["success_rate"] == 1 and len(read_rows(tmp_path / "a.csv")) == episode_count


def test_the_rows_average_to_the_score(tmp_path):
    score = lgrl.evaluate(walk_forward, "v1", episodes=40, output=tmp_path / "rows.csv")
    rows = read_rows(tmp_path / "rows.csv")
    assert [int(row["seed"]) for row in rows] == list(range(2**31, 2**31 + 40)) and score["success_rate"] > 0
    for column, key in (("success", "success_rate"), ("path_efficiency", "path_efficiency")):
        assert np.mean([float(row[column]) for row in rows]) == pytest.approx(score[key], abs=1e-6)


def test_a_file_from_another_evaluation_is_refused_and_kept(tmp_path):
    lgrl.evaluate(find_door, Doors(), episodes=6, output=(path := tmp_path / "rows.csv"))
    (other_path := tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    contents = path.read_bytes(), other_path.read_bytes()
    for policy, task, options, message in [
        (find_door, Doors(), {"resume": False}, "nothing is overwritten"),
        (RememberingPolicy(), Doors(), {}, "the policy 'find_door' there, and 'RememberingPolicy' here"),
        (find_door, Doors(), {"split": "validation"}, "the seed"),
        (find_door, Doors(delay=1), {}, "the steps '1' there"),
        (find_door, Doors(), {"episodes": 3}, "only 3 are requested"),
        (find_door, Doors(), {"output": other_path}, "is not a table of episodes"),
    ]:
        with pytest.raises(UserError, match=message):
            lgrl.evaluate(policy, task, **{"episodes": 6, "output": path, "resume": True} | options)
    assert (path.read_bytes(), other_path.read_bytes()) == contents


@pytest.mark.parametrize(
    ("policy", "task", "options", "message"),
    [
        (RememberingPolicy, Doors(), {}, "must be an instance"),
        (3, Doors(), {}, "act or act_batch"),
        (find_door, None, {}, "task must be a name"),
        (find_door, "objectnaw", {}, "Did you mean 'objectnav'"),
        (find_door, "v1", {"image_sise": 64}, "image_sise"),
        (find_door, Doors(), {"episode": 5}, "episode is not an option"),
        (find_door, Doors(), {"split": "tset"}, "Did you mean 'test'"),
        (find_door, Doors(), {"episodes": 0}, "episodes must be above 0"),
        (find_door, Doors(), {"episodes": 10**9}, "at most 1,000,000"),
        (find_door, Doors(), {"num_envs": 4}, "act_batch"),
        (find_door, Doors(), {"resume": True}, "resume needs"),
        (lambda _: 3, Doors(), {}, r"one of 0 \(left\), 1 \(middle\), 2 \(right\), got 3"),
        (lambda _: "up", Doors(), {}, "got 'up'"),
        (lambda _: None, Doors(), {}, "got None"),
        (lambda _: (np.array(1), np.zeros((1, 4))), Doors(), {}, "The action must be one of"),
        (lambda _: [np.nan], ContinuousDoors(), {}, "1 numbers from -1 to 1"),
    ],
)
def test_bad_input_is_named(policy, task, options, message):
    with pytest.raises(UserError, match=message):
        lgrl.evaluate(policy, task, **options)


def test_the_command_equals_the_function_and_needs_no_torch(tmp_path):
    (tmp_path / "my_agent.py").write_text("class Walker:\n  def act(self, _):\n    print('thinking')\n    return 2\n")
    script = "import sys; from lgrl.cli.main import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    options = ["--policy", "my_agent.Walker", "-c", "task/v1", "--episodes", "20", "--json", "--out", "rows.csv"]
    output = subprocess.check_output([sys.executable, "-P", "-c", script, "test", *options], cwd=tmp_path)
    assert json.loads(output) == lgrl.evaluate(walk_forward, "v1", episodes=20)
    assert len(read_rows(tmp_path / "rows.csv")) == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--policy", "probes.Missing", "-c", "task/v1"], "Cannot import the policy probes.Missing"),
        (["--policy", "probes.ConstantRewardTask", "-c", "task/v1"], "created without arguments"),
        (["--policy", "probes.Doors"], "needs a task"),
        (["--policy", "probes.Doors", "-c", "task/v1", "--run_dir", "run"], "unrecognized arguments: --run_dir"),
    ],
)
def test_the_command_names_bad_input(options, message, run_expecting_error):
    assert message in run_expecting_error("test", *options)


@pytest.mark.parametrize(("env_id", "split"), [("ObjectNav", "test"), ("Fetch", "validation"), ("Mixed", "train")])
def test_gymnasium_resets_to_an_official_episode(env_id, split):
    env, indices, expected = gymnasium.make(f"lgrl/{env_id}-v0"), [0, 7, 500], {}

    def record_first_observations(time_step):
        expected.update(expected or {key: values.copy() for key, values in time_step.observation.items()})

    episodes = create_split_episodes(env.unwrapped.task, split, range(501)).select_episodes(indices)
    episodes.play(select_expert_actions, record_first_observations)
    for position, index in enumerate(indices):
        observation, _ = env.reset(options={"split": split, "episode": index})
        assert observation["mission"] == expected["mission"][position]
        assert np.array_equal(observation["image"], expected["image"][position])
    envs = gymnasium.make_vec(f"lgrl/{env_id}-v0", 3)
    observations, _ = envs.reset(options={"split": split, "episode": indices})
    assert np.array_equal(observations["image"], expected["image"])
    # A masked step replays the episodes, which must not change their wording.
    assert list(envs.step([0, 0, 0], step_mask=[True, False, True])[0]["mission"]) == expected["mission"].tolist()


def test_stable_baselines3_resets_some_environments_to_official_episodes():
    env = make_vec_env("lgrl/NavV1-v0", 2)
    env.set_options([{"split": "test", "episode": 1}, {}])
    reference = gymnasium.make("lgrl/NavV1-v0", image_size=(36, 48)).reset(options={"split": "test", "episode": 1})[0]
    assert np.array_equal(env.reset()["image"][0], reference["image"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "test"}, "needs an episode"),
        ({"split": "test", "episode": 2**31}, "needs an episode from 0"),
        ({"split": "test", "episode": 0, "goal": "bed"}, "takes no goal"),
        ({"split": "val", "episode": 0}, "Unknown split"),
        ({"split": "new words", "episode": 0}, 'held_out="new words"'),
    ],
)
def test_a_bad_split_option_is_named(options, message):
    with pytest.raises(UserError, match=message):
        gymnasium.make("lgrl/ObjectNav-v0").reset(options=options)
