"""Runs the docs' commands and Python examples with reduced step and episode counts."""

import importlib
import re
import shlex
import shutil
import sys
from pathlib import Path

import gymnasium
import pytest
import torch
import yaml
from probes import read_metrics
from pydantic import TypeAdapter

from lgrl.envs.navigation import NavigationTask
from lgrl.envs.navigation.scene import Rules, Scene
from lgrl.envs.navigation.scene_file import load_scene
from lgrl.experiments.sweep.plan import read_sweep
from lgrl.wrappers import MissionVector

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORT_RUN_FLAGS = ["--steps", "128", "--data.num_envs", "4", "--data.validation_episodes", "4"]
SHORT_RUN_FLAGS += ["--data.test_episodes", "4"]
FLAGS_BY_COMMAND = {
    "fit": SHORT_RUN_FLAGS,
    "test": ["--episodes", "4"],
    "predict": ["--episodes", "1"],
    "play": ["--episodes", "1"],
}
FLAGS_BY_COMMAND |= {
    "align": ["--sentence_count", "100"],
    "saliency": ["--episodes", "1"],
    "collect": ["--episodes", "2"],
    "learn": [*SHORT_RUN_FLAGS, "--curriculum.episodes_per_goal", "1"],
}
# These need subprocesses, a window, maps or a GPU. Each is run by a dedicated test file.
EXCLUDED_COMMANDS = re.compile(
    "--trainer.devices|lgrl benchmark|lgrl reproduce|lgrl drive|lgrl export|task/visnav|runs/gpu"
)


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def extract_commands(page):
    lines = "".join(extract_code_blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [
        shlex.split(line, comments=True)[1:]
        for line in lines
        if line.startswith("lgrl ") and not EXCLUDED_COMMANDS.search(line)
    ]


@pytest.fixture
def examples_workspace(v1_run, tmp_path, monkeypatch):
    """Change to a directory with the example files, and yield a function that copies the README's run into it."""
    shutil.copytree(ROOT / "docs/examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    yield lambda: shutil.copytree(v1_run, "runs/first")
    for name in ("my_lab", "my_method", "my_policy", "my_task"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("page", [page for page in PAGES if extract_commands(page)], ids=lambda page: page.name)
def test_documented_commands_run(page, examples_workspace, short_episodes, forked_trials, run_lgrl, monkeypatch):
    monkeypatch.setattr("lgrl.runs.checkpoint.MASTERY_THRESHOLD", 0)  # so that a short run is accepted as a prior
    Path("mine.yaml").write_text(extract_code_blocks(ROOT / "docs/encoders.md", "yaml")[0])
    short_settings = "steps: 64, data: {num_envs: 4, validation_episodes: 4, test_episodes: 4}"
    for sweep_path in map(Path, ("sweep.yaml", "compare.yaml")):
        sweep_path.write_text(re.sub(r"steps: \w+", short_settings, sweep_path.read_text()).replace(", 1, 2]", "]"))
    if not any(command[0] == "fit" and "runs/first" in command for command in extract_commands(page)):
        examples_workspace()
    for command in extract_commands(page):
        joint_curriculum_flags = ["--curriculum.earlier_episodes", "1"] * (
            command[0] == "learn" and page.name == "homes.md"
        )
        is_aligned = command[0] == "fit" and bool(re.search("paraphrase|recipe/(?!babyai)", " ".join(command)))
        alignment_flags = ["--methods.paraphrase.sentence_count", "100"] * is_aligned
        assert (
            run_lgrl(*command, *FLAGS_BY_COMMAND.get(command[0], []), *joint_curriculum_flags, *alignment_flags).out
            or "--index" in command
        )


def run_examples(*pages):
    """Execute the Python blocks of `pages`, and return their shared namespace."""
    namespace, replacements = (
        {},
        {"max_epochs=5": "max_epochs=1, limit_train_batches=2", "4096": "256", "200_000": "128"},
    )
    for code in (code for page in pages for code in extract_code_blocks(ROOT / page, "python")):
        exec(re.sub("|".join(replacements), lambda match: replacements[match[0]], code), namespace)
    assert namespace["agent"].updates == 16 and namespace["extractor"][0].weight.grad.any()
    assert namespace["attention"].from_query.weight.grad.any() and namespace["discriminator"].classify.weight.grad.any()
    return namespace


def test_python_examples_run(examples_workspace):
    examples_workspace()
    namespace = run_examples("README.md", "docs/environments.md", "docs/python.md")
    assert namespace["policy"][0].weight.grad.any() and namespace["model"].num_timesteps >= 256
    assert namespace["batch"]["next", "image"].shape == (64, 16, 32, 48, 3) and namespace["summary"]["episodes"] == 1000


def test_the_evaluation_examples_run_and_cloning_beats_a_constant_policy(examples_workspace, run_lgrl):
    page, namespace = ROOT / "docs/evaluating.md", {}
    run_lgrl(*next(command for command in extract_commands(page) if command[0] == "collect"))
    for code in extract_code_blocks(page, "python"):
        exec(code.replace("4096", "256"), namespace)
    assert namespace["sb3_score"]["episodes"] == 100
    assert namespace["clone_score"]["interval"][0] > namespace["score"]["interval"][1]


def test_the_example_attention_memory_reads_sequences_as_it_steps(examples_workspace):
    from my_lab import WindowAttention

    memory, inputs, is_init = WindowAttention(5, 4, window=3), torch.randn(6, 12, 5), torch.rand(6, 12) < 0.2
    state, outputs, states = torch.zeros(6, memory.state_size), [], []
    for step in range(12):
        states.append(state)
        output, state = memory.step(inputs[:, step], is_init[:, step], state)
        outputs.append(output)
    for start in (0, 5):
        expected = torch.stack(outputs[start:], dim=1)
        torch.testing.assert_close(memory(inputs[:, start:], is_init[:, start:], states[start]), expected)
    torch.testing.assert_close(torch.stack(outputs, dim=1)[is_init], memory.embed(inputs)[is_init])


def test_the_python_examples_of_release_0_3_still_run(examples_workspace):
    examples_workspace()
    run_examples("tests/stored/examples_0_3.md")


def test_code_blocks_match_the_example_files_and_links_resolve(tmp_path):
    examples = ROOT / "docs/examples"
    assert all(
        code in (examples / "my_lab.py").read_text()
        for code in extract_code_blocks(ROOT / "docs/extending.md", "python")
    )
    assert extract_code_blocks(ROOT / "docs/worlds.md", "yaml") == [(examples / "flat.yaml").read_text()]
    for language, names in {"python": ["my_task.py", "my_method.py"], "yaml": ["compare.yaml"]}.items():
        expected_blocks = [(examples / name).read_text() for name in names]
        assert extract_code_blocks(ROOT / "docs/tutorial.md", language) == expected_blocks
    assert extract_code_blocks(ROOT / "docs/homes.md", "yaml") == [(examples / "catalogue.yaml").read_text()]
    assert extract_code_blocks(ROOT / "docs/sentences.md", "yaml") == [(examples / "my_corpus.yaml").read_text()]
    simple_sweep, sweep_with_priors = extract_code_blocks(ROOT / "docs/sweeps.md", "yaml")
    (tmp_path / "sweep.yaml").write_text(sweep_with_priors)
    assert simple_sweep == (examples / "sweep.yaml").read_text() and len(read_sweep(tmp_path / "sweep.yaml")) == 9
    (tmp_path / "level.yaml").write_text(*extract_code_blocks(ROOT / "docs/levels.md", "yaml"))
    NavigationTask(str(tmp_path / "level.yaml")).require_trainable()
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./]*)(?:#([\w-]+))?\)", page.read_text()):
            linked_path = page.parent / target if target else page
            assert linked_path.exists(), (page, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", linked_path.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], anchor


def test_reference_lists_every_public_name():
    page = (ROOT / "docs/reference.md").read_text()
    for module in map(importlib.import_module, re.findall(r"\*\*`(lgrl[\w.]*)`", page)):
        assert [name for name in getattr(module, "__all__", ()) if f"`{name}" not in page] in ([], ["Backend"])


def test_every_scene_key_has_a_valid_example():
    page = (ROOT / "docs/worlds.md").read_text()
    examples = dict(re.findall(r"^\| `(\w+)` \| `(.*?)` \|", page.partition("### An object")[0], re.M))
    rules = dict(re.findall(r"^\| `(\w+): (.*?)` \|", page, re.M))
    assert set(examples) == {*Scene.model_fields, "extends"} and set(rules) == set(Rules.model_fields)
    scene_data = yaml.safe_load((ROOT / "docs/examples/flat.yaml").read_text())
    for key in ("start", "instruction", "textures", "wall_height", "agent", "rules"):
        scene_data[key] = yaml.safe_load(examples[key])
    load_scene(scene_data | {"rules": {key: yaml.safe_load(value) for key, value in rules.items()}})
    for key in ("rooms", "doors", "objects", "scatter", "places", "draw", "missions"):
        TypeAdapter(Scene.model_fields[key].annotation).validate_python(yaml.safe_load(examples[key]))


@pytest.mark.parametrize("agent", ["ppo", "drqn", "sac"])
def test_example_method_trains_with_gdan_on_every_agent(agent, examples_workspace, run_lgrl, tmp_path):
    options = ["-c", f"agent/{agent}", "-c", "method/gdan", "--methods.inverse", "my_lab.InverseDynamics"]
    options += [*SHORT_RUN_FLAGS]
    options += ["-c", "task/r1", "--task.image_size", "[16, 16]"] * (agent == "sac")
    options += ["--data.learning_starts", 0, "--data.steps_per_update", 8, "--data.batch_size", 8] * (agent != "ppo")
    weights = []
    for steps in (128, 256):
        run_lgrl("fit", *options, "--steps", steps, "--run_dir", "run")
        weights.append(torch.load("run/checkpoints/last.ckpt")["state_dict"]["methods.inverse.guess.0.weight"])
    assert not torch.equal(*weights) and all(float(row["inverse/loss"]) > 0 for row in read_metrics(tmp_path / "run"))


def test_the_example_part_replaces_the_lstm(examples_workspace, run_lgrl):
    run_lgrl("fit", "--network.parts.memory", "my_lab.Gru", *SHORT_RUN_FLAGS, "--run_dir", "run")
    assert "network.memory.cell.weight_hh" in torch.load("run/checkpoints/last.ckpt")["state_dict"]


@pytest.mark.parametrize("name", [name for name in gymnasium.registry if name.startswith("lgrl/")])
def test_stable_baselines3_trains_on_every_id(name):
    from stable_baselines3 import PPO

    with MissionVector(gymnasium.make(name, image_size=(36, 48))) as env:
        assert env.observation_space.contains(env.reset(seed=0)[0])
        assert PPO("MultiInputPolicy", env, n_steps=16, batch_size=16, n_epochs=1).learn(16).num_timesteps == 16
