import tracemalloc
from pathlib import Path

import minari
import numpy as np
import pytest

from lgrl.envs.episodes import make_random_actor, select_expert_actions
from lgrl.envs.external import MiniGridTask
from lgrl.envs.splits import create_split_episodes
from lgrl.evaluation import datasets


@pytest.fixture(autouse=True)
def datasets_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return tmp_path


def replay_dataset(dataset):
    """Assert that the dataset's own environment gives each of its episodes exactly, and return their metadata."""
    env, metadata = dataset.recover_environment(), list(dataset.storage.get_episode_metadata(dataset.episode_indices))
    for episode, entries in zip(dataset, metadata, strict=True):
        observation, _ = env.reset(seed=entries.get("seed"), options=entries.get("options"))
        assert episode.observations["mission"] == [observation["mission"]] * (len(episode) + 1)
        steps = [env.step(action) for action in episode.actions]
        images = [observation["image"], *(step[0]["image"] for step in steps)]
        assert np.array_equal(episode.observations["image"], images)
        assert [step[1:4] for step in steps] == [
            *zip(episode.rewards, episode.terminations, episode.truncations, strict=True)
        ]
    return metadata


def test_the_expert_episodes_are_exact_and_from_the_train_split(run_lgrl, monkeypatch):
    monkeypatch.setattr(datasets, "_CHUNK_EPISODES", 4)
    options = ["-c", "task/fetch", "--task.rooms", "[2, 3]", "--episodes", 6, "--seed", 1]
    assert "6 episodes" in run_lgrl("collect", *options, "--dataset_id", "fetch/expert-v0").out
    dataset = minari.load_dataset("fetch/expert-v0")
    resets = sorted((entries["options"]["split"], entries["options"]["episode"]) for entries in replay_dataset(dataset))
    assert resets == [("train", 5_000_000 + index) for index in range(6)]
    assert all(episode.infos["is_success"].tolist() == [False] * len(episode) + [True] for episode in dataset)
    assert dataset.observation_space["mission"].contains(dataset[0].observations["mission"][0])


def test_a_run_is_collected_on_its_own_task(v1_run, run_lgrl):
    run_lgrl("collect", "--run_dir", v1_run, "--episodes", 20, "--dataset_id", "agent-v0")
    dataset = minari.load_dataset("agent-v0")
    assert len(replay_dataset(dataset)) == 20 and dataset.storage.metadata["algorithm_name"] == "ActorCritic"
    assert sum(episode.infos["is_success"][-1] for episode in dataset) >= 15


def test_a_run_that_stores_its_scene_and_meshes_is_collected(run_lgrl):
    run_dir = Path(__file__).parents[1] / "stored/format_2/mesh"
    assert "2 episodes" in run_lgrl("collect", "--run_dir", run_dir, "--episodes", 2, "--dataset_id", "mesh-v0").out


def test_the_babyai_bot_is_collected(run_lgrl):
    options = ["-c", "task/babyai", "--env", "BabyAI-PutNextLocal-v0", "--task.workers", 0, "--episodes", 5]
    assert "100.0% successful" in run_lgrl("collect", *options, "--dataset_id", "bot-v0").out
    assert sorted(entries["seed"] for entries in replay_dataset(minari.load_dataset("bot-v0"))) == [
        *range(2**30, 2**30 + 5)
    ]


@pytest.mark.parametrize(("level", "workers"), [("PutNextLocal", 1), ("PickupLoc", 0), ("OpenDoor", 0)])
def test_the_babyai_bot_takes_over_from_a_learner(level, workers):
    task = MiniGridTask(f"BabyAI-{level}-v0", workers=workers)
    act_randomly, step_counts = make_random_actor(task), np.zeros(20, int)

    def act(time_step):
        """The first actions are random moves, and a repeated request must not advance the bot."""
        actions = select_expert_actions(time_step)
        assert np.array_equal(actions, select_expert_actions(time_step))
        step_counts[time_step.episode_indices] += 1
        return np.where(step_counts[time_step.episode_indices] <= 8, act_randomly(time_step) % 3, actions)

    assert create_split_episodes(task, "train", range(20)).play(act).success.all()
    task.close()


def test_the_babyai_bot_labels_imitation(run_lgrl, tmp_path):
    options = ["-c", "task/babyai", "-c", "method/imitation", "-c", "encoder/subword", "--task.workers", 0]
    options += ["--steps", 256, "--data.num_envs", 8, "--data.validation_episodes", 2, "--data.test_episodes", 2]
    assert "in training: expert_action" in run_lgrl("fit", *options, "--run_dir", tmp_path / "run").out


def test_memory_does_not_grow_with_the_episode_count(run_lgrl, monkeypatch):
    monkeypatch.setattr(datasets, "_CHUNK_EPISODES", 40)
    monkeypatch.setattr(datasets, "_BUFFERED_BYTES", 1 << 20)
    peaks = []
    for version, episode_count in enumerate((1, 40, 200)):
        tracemalloc.start()
        run_lgrl("collect", "-c", "task/v1", "--episodes", episode_count, "--dataset_id", f"size-v{version}")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    frame_bytes = minari.load_dataset("size-v2").total_steps * 32 * 48 * 3
    assert peaks[2] - peaks[1] < frame_bytes / 4


def test_an_interrupted_collection_leaves_no_dataset(run_lgrl, monkeypatch, datasets_directory):
    def raise_interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(datasets._EpisodeWriter, "write_finished_episodes", raise_interrupt)
    run_lgrl("collect", "-c", "task/v1", "--episodes", 2, "--dataset_id", "a-v0", expected_exit_code=130)
    assert not list(datasets_directory.iterdir())


def test_bad_input_is_named_and_an_existing_dataset_is_kept(run_lgrl, run_expecting_error):
    run_lgrl("collect", "-c", "task/v1", "--episodes", 2, "--dataset_id", "first-v0")
    for options, message in [
        (["-c", "task/v1", "--dataset_id", "first-v0"], "nothing is overwritten"),
        (["-c", "task/v1", "--dataset_id", "no_version"], "NAME-v0"),
        (["-c", "task/v1", "--dataset_id", "../outside-v0"], "NAME-v0"),
        (["-c", "task/v1", "--dataset_id", "a-v0", "--seed", "-1"], "seed must be 0 to 99"),
        (["-c", "task/minigrid", "--task.workers", "0", "--dataset_id", "a-v0"], "has no expert"),
        (["--dataset_id", "a-v0"], "name a task"),
    ]:
        assert message in run_expecting_error("collect", *options)
    assert minari.load_dataset("first-v0").total_episodes == 2 and list(minari.list_local_datasets()) == ["first-v0"]
