import sys
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from lgrl.data.policy import GreedyActor
from lgrl.envs.episodes import EpisodeSet
from lgrl.training.loading import open_run

SHORT_RUN_OPTIONS = ["--steps", 32, "--data.num_envs", 2, "--data.validation_episodes", 1, "--data.test_episodes", 1]


def load_onnx_step(path):
    session = onnxruntime.InferenceSession(path)
    return [model_input.name for model_input in session.get_inputs()], lambda inputs: session.run(None, inputs)


def load_pt2_step(path, names):
    module = torch.export.load(path).module()
    return names, lambda inputs: [output.numpy() for output in module(*map(torch.from_numpy, inputs.values()))]


def assert_has_no_local_path(path):
    contents = [path.read_bytes()]
    if path.suffix == ".pt2":
        with zipfile.ZipFile(path) as archive:
            contents += map(archive.read, archive.namelist())
    for marker in (Path(__file__).parents[2], sys.prefix, path.parent, "site-packages", "export.py"):
        assert sum(content.count(str(marker).encode()) for content in contents) == 0, marker


def play_and_compare(run_dir, path, names, step):
    """Plays the exported policy, asserts that its actions and memory match the agent's, and returns the results."""
    run, table = open_run(run_dir), np.load(path.with_suffix(".missions.npz"))
    vectors, reference_actor = dict(zip(table["sentences"], table["vectors"], strict=True)), GreedyActor(run.agent)
    memory = run.agent.create_initial_memory(3).numpy()

    def act(time_step):
        mission_vectors = np.stack([vectors[mission] for mission in time_step.observation["mission"]])
        available_inputs = time_step.observation | {
            "mission": mission_vectors,
            "mission_tokens": mission_vectors,
            "memory": memory[time_step.env_indices],
        }
        action, memory[time_step.env_indices] = step({name: available_inputs[name] for name in names})
        np.testing.assert_allclose(action, reference_actor(time_step), atol=1e-4)
        np.testing.assert_allclose(memory, reference_actor._memory, atol=1e-3)
        return action

    return EpisodeSet.from_task(run.task, 0, 5).play(act, num_envs=3)


def test_onnx_policy_matches_the_agent_and_the_docs_example_succeeds(v1_run, run_lgrl, tmp_path, monkeypatch):
    path = tmp_path / "agent.onnx"
    assert "image: uint8 [batch, 32, 48, 3]" in run_lgrl("export", v1_run, "--out", path).out
    assert_has_no_local_path(path)
    results = play_and_compare(v1_run, path, *load_onnx_step(path))
    assert results.success.sum() >= 3 and len({action for episode in results.actions for action in episode}) > 1
    monkeypatch.chdir(tmp_path)
    exec(
        (Path(__file__).parents[2] / "docs/export.md").read_text().split("```")[3].removeprefix("python"),
        namespace := {},
    )
    assert namespace["info"]["is_success"]


@pytest.mark.parametrize(
    ("options", "suffix"),
    [
        (["-c", "task/homes", "-c", "agent/drqn", "--task.max_steps", 12], ".onnx"),
        (["-c", "task/r1", "--task.image_size", "[16, 16]", "--network.instruction", "tokens"], ".pt2"),
    ],
    ids=["drqn", "sac"],
)
def test_exported_drqn_and_sac_policies_match_their_agents(options, suffix, run_lgrl, tmp_path):
    run_lgrl("fit", *options, *SHORT_RUN_OPTIONS, "--run_dir", run := tmp_path / "run")
    lines = run_lgrl("export", run, "--out", path := tmp_path / f"agent{suffix}").out.splitlines()
    names = [line.split(":")[0].strip() for line in lines if line.startswith("  ")]
    assert_has_no_local_path(path)
    results = play_and_compare(run, path, *load_onnx_step(path) if suffix == ".onnx" else load_pt2_step(path, names))
    assert max(map(len, results.actions)) > 3


def test_replaced_mission_is_reported_and_literal_stores_the_unreplaced_vector(v1_run, run_lgrl, tmp_path):
    sentence = "go to the table"
    command = ["export", v1_run, "--out", tmp_path / "agent.pt2", "--mission", sentence]
    literal_vector, nearest_vector = (
        open_run(v1_run).agent.missions.get_pooled_vectors([sentence, "Get the furniture"]).numpy()
    )
    assert literal_vector @ nearest_vector < 0.9

    assert f'"{sentence}" has the vector of "Get the furniture"' in run_lgrl(*command).out
    with np.load(tmp_path / "agent.missions.npz") as table:
        assert table["sentences"][-1] == sentence
        assert list(table["given"]) == [*table["sentences"][:-1], "Get the furniture"]
        np.testing.assert_array_equal(table["vectors"][-1], nearest_vector)

    # The built-in vectors have no "forest".
    output = run_lgrl(*command, "--mission", "go to the forest", "--literal", "-c", "encoder/spacy").out
    with np.load(tmp_path / "agent.missions.npz") as table:
        assert "has the vector of" not in output and list(table["given"]) == list(table["sentences"])
        np.testing.assert_allclose(table["vectors"][-2], literal_vector, atol=1e-6)


def test_failed_export_writes_no_file(v1_run, run_expecting_error, tmp_path):
    assert ".onnx or .pt2" in run_expecting_error("export", v1_run, "--out", tmp_path / "agent.pt")
    assert "xyzzy" in run_expecting_error(
        "export", v1_run, "--out", tmp_path / "agent.pt2", "--mission", "get the xyzzy"
    )
    assert not list(tmp_path.iterdir())
