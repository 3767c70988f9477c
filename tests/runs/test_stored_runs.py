"""Run directories of earlier releases must load, and loading an untrusted one must execute no code."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from probes import read_metrics

import lgrl as lgrl_package
from lgrl.envs.task import hash_text
from lgrl.errors import UserError
from lgrl.runs.directory import RunDirectory
from lgrl.runs.migration import migrate_checkpoint, migrate_replay
from lgrl.training.loading import open_run

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"


@pytest.fixture
def untrusted_run(tmp_path, monkeypatch):
    """A run directory. Teardown asserts that the importable module `untrusted` was not imported."""
    (tmp_path / "untrusted.py").write_text("from lgrl.methods import Rad as Component")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(shutil.copytree(STORED_DIRECTORY / "format_1/ppo", tmp_path / "run"))
    yield tmp_path / "run"
    assert sys.modules.pop("untrusted", None) is None


def replace_in_config(directory, old, new):
    text = (directory / "config.yaml").read_text()
    assert old in text
    (directory / "config.yaml").write_text(text.replace(old, new))


TRAINED_RUN_NAMES = ["ppo", "a2c", "drqn", "sac", "learn", "transfer", "outside"]
FORMAT_2_RUN_NAMES = ["homes", "level", "mesh", "outside"]
TRUST_FLAGS = ["--trust", "outside_envs"]


def is_approximate_subset(old, new):
    """Return True if `new` has every value of `old`. Later releases may add keys, such as `path_efficiency`."""
    if isinstance(old, dict):
        non_null_values = {key: value for key, value in old.items() if (key, value) != ("path_efficiency", None)}
        return all(key in new and is_approximate_subset(value, new[key]) for key, value in non_null_values.items())
    return new == pytest.approx(old)


@pytest.mark.parametrize(
    "name", [*(f"learned/{name}" for name in TRAINED_RUN_NAMES), *(f"format_2/{name}" for name in FORMAT_2_RUN_NAMES)]
)
def test_stored_run_reproduces_its_scores_and_actions(name, run_lgrl):
    directory = STORED_DIRECTORY / name
    summary, score = (
        json.loads((directory / "summary.json").read_text()),
        run_lgrl("test", "--run_dir", directory, *TRUST_FLAGS, "--json"),
    )
    scores = {key: summary[key] for key in ("success_rate", "per_goal", "goals", "held_out") if key in summary}
    assert summary["success_rate"] >= 0.6 and is_approximate_subset(scores, score.json)

    agent, reference, outputs = (
        lgrl_package.load(directory, trust=TRUST_FLAGS[1]),
        np.load(directory / "reference.npz"),
        [],
    )
    agent.module.network.attention.register_forward_hook(lambda _, __, output: outputs.append(output[0]))
    for step, action in enumerate(reference["action"]):
        if reference["is_init"][step]:
            agent.reset()
        observation = {key: reference[key][step] for key in ("image", "state") if key in reference}
        assert agent.act(observation | {"mission": str(reference["mission"][step])}) == pytest.approx(action, abs=1e-4)
    np.testing.assert_allclose(np.stack(outputs), reference["output"], atol=1e-4)


@pytest.mark.parametrize("name", TRAINED_RUN_NAMES)
def test_run_of_release_0_3_resumes_with_its_weights_and_optimizer_state(name, run_lgrl, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED_DIRECTORY / "learned", tmp_path / "runs"))
    old_rows, old = read_metrics(Path(name)), torch.load(f"{name}/checkpoints/last.ckpt", weights_only=True)
    steps = int(old_rows[-1]["env_steps"])
    stderr = run_lgrl("fit", "-c", f"{name}/config.yaml", *TRUST_FLAGS, "--steps", steps + 256, "--run_dir", name).err
    assert f"from step {steps:,}" in stderr and ("refilled" in stderr) == (
        name in ("ppo", "sac", "transfer", "outside")
    )
    *earlier_rows, last = read_metrics(Path(name))
    assert all(row.items() <= new_row.items() for row, new_row in zip(old_rows, earlier_rows, strict=True))
    assert float(last["val/success_rate"]) >= 0.8 * float(old_rows[-1]["val/success_rate"]) > 0.5
    assert name not in ("ppo", "drqn") or float(last["gace/accuracy"]) > 0.7
    new = torch.load(f"{name}/checkpoints/last.ckpt", weights_only=True)
    optimizer_steps = [checkpoint["optimizer_states"][0]["state"][0]["step"] for checkpoint in (old, new)]
    assert optimizer_steps[1] - optimizer_steps[0] == int(last["updates"]) - int(old_rows[-1]["updates"])


@pytest.mark.parametrize("name", FORMAT_2_RUN_NAMES)
def test_a_run_of_format_2_continues_with_its_own_settings(name, run_lgrl, tmp_path):
    directory = shutil.copytree(STORED_DIRECTORY / "format_2" / name, tmp_path / "run")
    old_rows, old_config = read_metrics(directory), RunDirectory(directory).read_stored_config()
    steps = int(old_rows[-1]["env_steps"])
    stderr = run_lgrl(
        "fit", "-c", directory / "config.yaml", *TRUST_FLAGS, "--steps", steps + 256, "--run_dir", directory
    ).err
    assert f"from step {steps:,}" in stderr and ("refilled" in stderr) == (name == "level")
    *rows, new_row = read_metrics(directory)
    assert all(old.items() <= new.items() for old, new in zip(old_rows, rows, strict=True))
    assert float(new_row["val/success_rate"]) >= 0.8 * float(old_rows[-1]["val/success_rate"]) > 0.5
    assert RunDirectory(directory).read_stored_config()["model"] == old_config["model"]


def test_resume_keeps_a_stored_setting_whose_default_changed_unless_it_is_explicit(
    doors_options, run_lgrl, run_expecting_error, tmp_path
):
    command = ["fit", *doors_options, "--run_dir", tmp_path / "run", "--steps"]
    run_lgrl(*command, 256, "--model.least_entropy", 0, "--model.reward_scale", 0.5)
    assert "least_entropy is 0.0 there and 0.6 here" in run_expecting_error(*command, 512, "--model.least_entropy", 0.6)
    (tmp_path / "floor.yaml").write_text("model: {init_args: {least_entropy: 0.6}}")
    assert "least_entropy is 0.0 there" in run_expecting_error(*command, 512, "-c", tmp_path / "floor.yaml")
    with pytest.raises(UserError, match=r"least_entropy is 0\.0 there"):
        lgrl_package.fit(doors_options[1], run_dir=tmp_path / "run", steps=512, model={"least_entropy": 0.6})
    run_lgrl(*command, 512)
    model = RunDirectory(tmp_path / "run").read_stored_config()["model"]
    assert (model["least_entropy"], model["reward_scale"]) == (0, 0.5)


def test_a_replay_of_release_0_3_keeps_each_frames_mission():
    run = open_run(STORED_DIRECTORY / "learned/learn", checkpoint="last")
    stored = torch.load(STORED_DIRECTORY / "learned/learn/replay/rank-0.pt")
    old = stored["data"]["replay"]["rows"]["instruction"].clone()
    rows = migrate_replay(stored, run.task, list(run.agent.missions.vectors.vocabulary))["data"]["replay"]["rows"]
    ids = run.agent.missions.add_texts(run.task.instructions)
    assert len(old.unique()) == 4 and (rows["mission_id"] == torch.from_numpy(ids)[old]).all()


def test_goal_storage_of_format_2_keeps_each_frames_mission_and_subgoal_flag():
    run = open_run(STORED_DIRECTORY / "format_2/homes", checkpoint="last")
    stored = torch.load(STORED_DIRECTORY / "format_2/homes/replay/rank-0.pt")
    old_storage = stored["agent"]["gace"]["storage"]
    expected = torch.stack([old_storage["labels"], torch.arange(200) % 2], dim=1)
    old_storage["labels"][1::2] *= -1  # homes have no subgoals of their own
    run.agent.recall(migrate_replay(stored, run.task, [])["agent"])
    storage = run.agent.methods["gace"].storage.state_dict()
    assert torch.equal(storage["labels"], expected) and torch.equal(storage["frames"], old_storage["frames"])
    assert storage["added"] == old_storage["added"]


def test_the_lagged_weights_of_format_2_get_the_current_names():
    path = STORED_DIRECTORY / "format_2/homes"
    run, content = open_run(path, checkpoint="last"), torch.load(path / "checkpoints/last.ckpt")
    collection = content["lgrl"]["progress"]["ranks"][0]["data"]["collection"]
    collection["request"] = {"weights": dict(content["state_dict"])}  # as an overlapping run stores them
    assert list(collection["request"]["weights"]) != list(run.agent.state_dict())
    migrated = migrate_checkpoint(content, run.task)["lgrl"]["progress"]["ranks"][0]["data"]["collection"]
    assert list(migrated["request"]["weights"]) == list(run.agent.state_dict())


def test_external_env_run_of_release_0_3_keeps_its_goal_classes_and_accepts_its_command(run_lgrl, tmp_path):
    directory = shutil.copytree(STORED_DIRECTORY / "learned/outside", tmp_path / "run")
    agent = lgrl_package.load(directory, trust="outside_envs")
    first_goal = agent.module.task.get_instruction_goal(
        next(iter(torch.load(directory / "checkpoints/best.ckpt")["lgrl"]["vectors"]))
    )
    assert agent.goals[0] == first_goal and sorted(agent.goals) == ["green", "red"]
    assert agent.module.methods["gace"].class_goals.tolist() == [*map(hash_text, agent.goals), *[0] * 6]
    # Equivalent to the original command: the settings that it omitted get the current defaults.
    config = (directory / "config.yaml").read_text().replace("format: 1\n", "").replace("    max_steps: 1000\n", "")
    (tmp_path / "command.yaml").write_text(config)
    assert "nothing left" in run_lgrl("fit", "-c", tmp_path / "command.yaml", "--run_dir", directory).err
    assert "channels: 3" in (directory / "config.yaml").read_text()


@pytest.mark.parametrize("agent", ["ppo", "a2c", "drqn", "sac"])
def test_run_of_release_0_1_scores_acts_and_resumes(agent, run_lgrl, tmp_path):
    directory = shutil.copytree(STORED_DIRECTORY / "format_1" / agent, tmp_path / "run")
    summary, old_rows = json.loads((directory / "summary.json").read_text()), read_metrics(directory)
    assert run_lgrl("test", "--run_dir", directory, "--json").json["per_goal"] == summary["per_goal"]
    loaded_agent, stored = (
        lgrl_package.load(directory),
        torch.load(directory / "checkpoints/best.ckpt", weights_only=True),
    )
    pairs = zip(loaded_agent.module.state_dict().values(), stored["state_dict"].values(), strict=True)
    assert all(torch.equal(*pair) for pair in pairs)
    with loaded_agent.make_env() as env:
        assert env.action_space.contains(loaded_agent.act(env.reset(seed=0)[0]))
    assert "nothing left to train" in run_lgrl("fit", "-c", directory / "config.yaml", "--run_dir", directory).err
    run_lgrl("fit", "-c", directory / "config.yaml", "--steps", "384", "--run_dir", directory)
    new_rows = read_metrics(directory)
    assert [row["env_steps"] for row in new_rows] == ["128", "256", "384"]
    assert all(old.items() <= new.items() for old, new in zip(old_rows, new_rows, strict=False))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lgrl.methods.Gdan", "untrusted.Component", "--trust untrusted"),
        ("    scene: v1", "    env: untrusted:Level-v0", "--trust untrusted"),
        ("    scene: v1", "    wrappers: {untrusted.Component: {}}", "--trust untrusted"),
        ("    scene: v1", "    wrappers: '{untrusted.Component: {}}'", "--trust"),
        ("    scene: v1", "    held_out: {a: {env: 'untrusted:Level-v0'}}", "--trust untrusted"),
        ("    fusion: gate", "    parts: {image: untrusted.Component}", "--trust untrusted"),
        ("    fusion: gate", "    parts: {memory: {class_path: untrusted.Component}}", "--trust untrusted"),
        ("    scene: v1", "    wrappers.untrusted: {}", "has the invalid key"),
        ("seed: 0", "seed: 0\ntrainer.logger: {class_path: untrusted.Component}", "has the invalid key"),
        ("seed: 0", "seed: !!python/name:untrusted.Component", "constructor"),
        ("format: 1", "format: 4", "Upgrade lgrl"),
    ],
)
def test_untrusted_config_cannot_trigger_imports(old, new, message, untrusted_run, run_expecting_error, tmp_path):
    replace_in_config(untrusted_run, old, new)
    assert message in run_expecting_error("test", "--run_dir", untrusted_run)
    assert message in run_expecting_error("play", untrusted_run, "tree")
    assert message in run_expecting_error("fit", "-c", untrusted_run / "config.yaml", "--run_dir", tmp_path / "new_run")


@pytest.mark.parametrize(
    ("new", "name"),
    [
        ("untrusted.Component\n  init_args:\n    path: null", "untrusted"),
        ("lgrl.goals.SpacyEncoder\n  model: untrusted", "untrusted"),
    ],
)
def test_an_encoder_needs_trust_only_for_new_words(new, name, untrusted_run, run_lgrl, run_expecting_error):
    replace_in_config(untrusted_run, "lgrl.goals.VectorsEncoder\n  init_args:\n    path: null", new)
    assert run_lgrl("test", "--run_dir", untrusted_run, "--json").json["episodes"] == 8
    run_lgrl("play", untrusted_run, "Get the tree", "--episodes", 1)
    assert f"--trust {name}" in run_expecting_error("play", untrusted_run, "go to the bed")


@pytest.mark.parametrize(
    "setting", ["logger: {class_path: untrusted.Component}", "logger: untrusted.Component", "logger: logger_config"]
)
def test_trainer_objects_are_ignored_in_scoring_and_need_trust_in_training(
    setting, untrusted_run, run_lgrl, run_expecting_error, tmp_path
):
    (untrusted_run / "logger_config").write_text("class_path: untrusted.Component")
    replace_in_config(untrusted_run, "trainer:", f"trainer:\n  {setting}")
    run_lgrl("test", "--run_dir", untrusted_run)
    assert "--trust trainer" in run_expecting_error(
        "fit", "-c", untrusted_run / "config.yaml", "--run_dir", tmp_path / "new_run"
    )


def test_a_checkpoint_is_never_unpickled(untrusted_run, run_expecting_error):
    best = untrusted_run / "checkpoints/best.ckpt"
    best.write_bytes(b"\x80\x02cuntrusted\nComponent\n.")
    assert "not an lgrl checkpoint" in run_expecting_error("test", "--run_dir", untrusted_run)
    torch.save({"lgrl": {"format": 1}}, best)
    assert "not an lgrl checkpoint" in run_expecting_error("test", "--run_dir", untrusted_run)


def test_truncated_or_missing_file_is_named_in_the_error(untrusted_run, run_expecting_error):
    last, config = untrusted_run / "checkpoints/last.ckpt", untrusted_run / "config.yaml"
    last.write_bytes(last.read_bytes()[:9000])
    assert "last.ckpt is truncated" in run_expecting_error("fit", "-c", config, "--run_dir", untrusted_run)
    shutil.rmtree(last.parent)
    assert "without its last.ckpt" in run_expecting_error("fit", "-c", config, "--run_dir", untrusted_run)
    config.write_text(config.read_text().partition("model:")[0])
    assert "config.yaml is truncated" in run_expecting_error("test", "--run_dir", untrusted_run)


def test_a_replay_with_word_noise_gets_the_ids_of_its_texts():
    texts = ["find a bed", "find a mug"]
    mission_ids = torch.tensor(list(map(hash_text, texts)))
    noisy_ids = torch.stack([mission_ids[0] >> 12 << 12 | 6, mission_ids[1]])
    storage = {"storage": {"labels": noisy_ids * torch.tensor([-1, 1])}, "earlier": None, "missions": texts}
    data = {"replay": {"rows": {"mission_id": noisy_ids}}, "missions": texts}
    migrated = migrate_replay({"format": 2, "agent": {"gace": storage}, "data": data}, None, [])
    assert torch.equal(migrated["data"]["replay"]["rows"]["mission_id"], mission_ids)
    assert migrated["agent"]["gace"]["storage"]["labels"].tolist() == [[mission_ids[0], 1], [mission_ids[1], 0]]
