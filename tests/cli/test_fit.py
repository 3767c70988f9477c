import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from lightning import Trainer
from probes import read_metrics

from lgrl.agents import Agent
from lgrl.cli import doctor, lightning_command
from lgrl.config import list_presets
from lgrl.experiments.benchmark.training import build_preset_run
from lgrl.files import read_yaml
from lgrl.training import diagnostics

BIN_DIRECTORY = Path(sys.executable).parent
SHORT_RUN_FLAGS = ["--steps", "128", "--data.num_envs", "4", "--data.validation_episodes", "2"]
SHORT_RUN_FLAGS += ["--data.test_episodes", "2"]


def test_lightning_run_fit_writes_the_run_directory_without_warnings(tmp_path):
    command = [BIN_DIRECTORY / "lightning", "run", "fit", "-c", "method/gdan", "--steps", "2e3", "--run_dir", "my run"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    (progress,) = result.stderr.splitlines()
    assert all(part in progress for part in ("2.00k steps", "steps/s", "success", "left"))
    run_directory = tmp_path / "my run"
    assert list(tmp_path.iterdir()) == [run_directory]
    for pattern in (
        "config.yaml",
        "metrics.csv",
        "curve.png",
        "checkpoints/last.ckpt",
        "checkpoints/best.ckpt",
    ):
        assert len(list(run_directory.glob(pattern))) == 1, pattern
    assert len(list(run_directory.glob("tensorboard/events.*"))) == 2  # of training, and of the test scores
    summary = json.loads((run_directory / "summary.json").read_text())
    assert (summary["episodes"], summary["env_steps"], summary["updates"]) == (1000, 2048, 16)
    assert f"Success rate: {summary['success_rate']:.1%}" in result.stdout and "torch" in summary["versions"]


# test_visnav.py trains task/visnav, which needs maps. test_config.py compares each recipe with its stored run.
@pytest.mark.parametrize(
    "preset", [name for name in list_presets() if not name.startswith(("method/", "recipe/", "task/visnav"))]
)
def test_every_preset_trains_and_reloads(preset, short_episodes, run_lgrl, tmp_path, monkeypatch):
    outputs, original_method = [], Agent.forward_step  # any weights score 0% here, so also compare outputs
    monkeypatch.setattr(Agent, "forward_step", lambda *args: outputs.append(original_method(*args)) or outputs[-1])
    task = {"agent/sac": ["-c", "task/r1"], "task/gymnasium": ["--env", "lgrl/ArmR1-v0", "-c", "agent/sac"]}.get(
        preset, []
    )
    run_lgrl("fit", "-c", preset, *task, *SHORT_RUN_FLAGS, "--run_dir", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    trained_output, _ = outputs[-1]
    outputs.clear()
    assert run_lgrl("test", "--run_dir", tmp_path, "--json").json["per_goal"] == summary["per_goal"]
    assert trained_output.any() and torch.equal(outputs[-1][0], trained_output)


@pytest.mark.parametrize("agent", ["ppo", "a2c", "drqn", "sac"])
@pytest.mark.parametrize("methods", ["gace", "gdan", "vae", "ae", "rad", "curl", "gdan vae ae rad curl"])
def test_every_agent_trains_with_each_method_and_with_all_combined(agent, methods, doors_options, run_lgrl, tmp_path):
    options = ["-c", f"agent/{agent}", *(f"--config=method/{name}" for name in methods.split()), *doors_options]
    options += ["--task", "probes.ContinuousDoors"] * (agent == "sac")
    options += ["--data.learning_starts", "0", "--data.steps_per_update", "64"] * (agent in ("drqn", "sac"))
    run_lgrl("fit", *options, "--steps", "512", "--run_dir", tmp_path)
    (row,) = read_metrics(tmp_path)
    methods_with_loss = set(methods.replace("gdan", "gace").split()) - {"rad"}
    assert int(row["updates"]) > 0 and all(float(row[f"{name}/loss"]) > 0 for name in methods_with_loss)
    assert run_lgrl("validate", "--run_dir", tmp_path, "--trust", "probes", "--json").json["episodes"] == 120


@pytest.mark.parametrize("task", ["v2", "r2"])
def test_unseen_textures_are_scored_only_on_the_test_split(task, run_lgrl, tmp_path):
    assert (
        "With unseen textures: " in run_lgrl("fit", "-c", f"task/{task}", *SHORT_RUN_FLAGS, "--run_dir", tmp_path).out
    )
    assert run_lgrl("test", "--run_dir", tmp_path, "--json").json["held_out"]["unseen textures"]["episodes"] == 2
    assert "held_out" not in run_lgrl("validate", "--run_dir", tmp_path, "--json").json
    assert "GIF" in run_lgrl("predict", "--run_dir", tmp_path, "--episodes", 1).out


def test_fit_trains_on_the_miniworld_backend(run_lgrl, tmp_path):
    run_lgrl(
        "fit", "-c", "method/gdan", *SHORT_RUN_FLAGS, "--steps", "512", "--backend", "miniworld", "--run_dir", tmp_path
    )
    assert read_metrics(tmp_path)[-1]["updates"] == "64"
    assert read_yaml(tmp_path / "config.yaml")["backend"] == "miniworld"


def test_saved_config_reproduces_the_run_unless_the_seed_changes(
    doors_options, run_lgrl, run_expecting_error, tmp_path
):
    command = ["fit", *doors_options, "-c", "method/gdan", "--steps", "2048", "--methods.gace.weight", "0.3"]
    run_lgrl(*command, "--run_dir", tmp_path / "a")
    config_path = tmp_path / "a" / "config.yaml"
    run_lgrl("fit", "-c", config_path, "--trust", "probes", "--run_dir", tmp_path / "b")
    run_lgrl("fit", "-c", config_path, "--trust", "probes", "--seed", "1", "--run_dir", tmp_path / "c")
    assert read_metrics(tmp_path / "a") == read_metrics(tmp_path / "b") != read_metrics(tmp_path / "c")
    assert config_path.read_text() == (tmp_path / "b" / "config.yaml").read_text()
    assert "complete config" in run_expecting_error("fit", "-c", config_path, "-c", "agent/a2c")


def test_until_stops_at_the_validation_success_threshold(doors_options, run_lgrl, tmp_path):
    run_lgrl("fit", *doors_options, "--goals", "bed", "--until", "0.9", "--steps", "50000", "--run_dir", tmp_path)
    *earlier_rates, last_rate = (float(row["val/success_rate"]) for row in read_metrics(tmp_path))
    assert last_rate >= 0.9 > max(earlier_rates, default=0) and len(earlier_rates) < 10


def test_last_checkpoint_has_the_final_step_and_best_has_the_max_success(doors_options, run_lgrl, tmp_path):
    run_lgrl("fit", *doors_options, "--steps", "5120", "--model.learning_rate", "0.05", "--run_dir", tmp_path)
    best, last = (torch.load(tmp_path / "checkpoints" / f"{name}.ckpt", weights_only=True) for name in ("best", "last"))
    rates = {int(row["env_steps"]): float(row["val/success_rate"]) for row in read_metrics(tmp_path)}
    assert last["lgrl"]["env_steps"] == 5120 and rates[best["lgrl"]["env_steps"]] == max(rates.values())
    assert best["lgrl"]["format"] == 3 and "class_path" not in repr(best) and str(tmp_path) not in repr(best)


def test_flags_override_config_in_lightning_and_lgrl_syntax(run_lgrl, tmp_path):
    flags = ["--model.init_args.gamma=0.5", "--data.num_envs", "1e1", "--trainer.max_epochs", "3"]
    flags += ["--seed_everything", "4"]
    class_flags = ["--encoder", "lgrl.goals.SpacyEncoder", "--encoder.model", "custom", "--methods.gdan", "null"]
    (tmp_path / "c.yaml").write_text(run_lgrl("fit", "-c", "method/gdan", *flags, *class_flags, "--print_config").out)
    config = read_yaml(tmp_path / "c.yaml")
    assert (config["model"]["init_args"]["gamma"], config["data"]["init_args"]["num_envs"]) == (0.5, 10)
    assert (config["trainer"]["max_epochs"], config["seed"], list(config["methods"])) == (3, 4, ["gace"])
    assert config["encoder"] == {"class_path": "lgrl.goals.SpacyEncoder", "init_args": {"model": "custom"}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model.gama", "0.5"], "Did you mean 'model.gamma'"),
        (["--model.gamma", "high"], "model.gamma"),
        (["--model.gamma", "2"], "gamma must be between 0 and 1"),
        (["--trainer.limit_val_batches", "0"], "cannot be off"),
        (["--network.convolutions", "[[8, 99, 99]]"], "leave nothing"),
        (["--methods.train", "lgrl.methods.Rad"], "cannot be named"),
        (["--steps", "0"], "steps must be above 0"),
        (["--until", "95"], "until must be between 0 and 1"),
        (["--backend", "doom"], "backend"),
        (["--goals", "tre"], "Did you mean 'tree'"),
        (["--task.image_size", "[9000, 9000]"], "16 to 512"),
        (["--task.distance", "walking"], "requires `at` for every object"),
        (["--scene", "flat.yaml"], "Cannot read flat.yaml"),
        (["--methods.gace.weight", "1"], "Unknown setting"),
        (["--encoder", "custom.Encoder"], "Cannot import custom.Encoder"),
        (["--encoder", "lgrl.methods.Gace"], "must be a GoalEncoder"),
        (["-c", "encoder/vectors", "--encoder.path", "absent.txt"], "Cannot read absent.txt"),
        (["--data", "lgrl.data.Replay"], "learns from lgrl.data.Rollouts"),
        (["-c", "method/transfer"], "Use -c agent/drqn"),
        (["-c", "method/transfer", "-c", "agent/drqn"], "--prior RUN_DIR"),
        (["-c", "agent/sac"], "Sac takes continuous actions"),
        (["-c", "task/r1", "-c", "agent/drqn"], "Use -c agent/sac"),
        (["-c", "task/r1", "-c", "method/transfer"], "Use -c agent/drqn"),
        (["-c", "task/r1", "--backend", "miniworld"], "only runs in PyBullet"),
        (["--phrasings", "v1", "-c", "encoder/onehot"], "One-hot"),
        (["-c", "agent/drqn", "--data.capacity", "1e10"], "need 56,880.0 GB"),
        (["-c", "method/gace", "--methods.gace.capacity", "1e10"], "GB of memory is free"),
        (["-c", "agent/drqn", "--trainer.devices", "2"], "lgrl sweep"),
        (["--prior", "somewhere"], "Nothing would use --prior"),
        (["--trainer.accelerator", "abacus"], "Trainer refuses"),
        (["--trainer.gradient_clip_val", "1"], "max_gradient_norm"),
    ],
)
def test_invalid_arguments_give_a_one_line_error_and_create_no_directory(
    arguments, message, run_expecting_error, tmp_path
):
    assert message in run_expecting_error("fit", *arguments, "--run_dir", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "message"), [("seed:", '"seed"'), ("data:\n  num_envs:", '"data.num_envs"'), ("stepz: 5", "'steps'")]
)
def test_error_names_the_empty_or_unknown_config_key(text, message, run_expecting_error, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    assert message in run_expecting_error("fit", "-c", tmp_path / "c.yaml", "--run_dir", tmp_path / "run")


def test_lightning_loggers_callbacks_and_limits_are_applied(doors_options, run_lgrl, tmp_path):
    (tmp_path / "c.yaml").write_text(
        f"""
data:
trainer:
  max_epochs: 3
  check_val_every_n_epoch: 2
  logger: {{class_path: lightning.pytorch.loggers.CSVLogger, init_args: {{save_dir: {tmp_path / "custom"}}}}}
  callbacks:
    - {{class_path: lightning.pytorch.callbacks.EarlyStopping, init_args: {{monitor: val/success_rate, mode: max}}}}
"""
    )
    run_lgrl("fit", *doors_options, "-c", tmp_path / "c.yaml", "--run_dir", tmp_path / "run")
    assert [row["env_steps"] for row in read_metrics(tmp_path / "run")] == ["2048", "3072"]
    assert "val/success_rate" in next((tmp_path / "custom").rglob("metrics.csv")).read_text()


def test_nonempty_run_directory_is_not_modified(run_expecting_error, tmp_path):
    (tmp_path / "metrics.csv").write_text("custom")
    assert "holds other files" in run_expecting_error("fit", "--run_dir", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["custom"]


def test_help_and_presets_import_no_slow_dependencies():
    script = "import sys; from lgrl.cli.main import main; main([]); main(['presets']); print(*sys.modules)"
    stdout = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "method/gdan" in stdout and not {"torch", "numba", "spacy", "pyglet"} & set(stdout.split())


def test_other_lightning_commands_are_delegated_to_the_sdk(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "argv", ["lightning", "studio", "list"])
    assert lightning_command.main() == 2 and "pip install lightning-sdk" in capsys.readouterr().err
    (tmp_path / "sdk_stub.py").write_text("import sys\ndef main(): print(sys.argv[1:]); return 7")
    (tmp_path / "sdk_stub-1.dist-info").mkdir()
    (tmp_path / "sdk_stub-1.dist-info" / "METADATA").write_text("Name: sdk-stub\nVersion: 1")
    (tmp_path / "sdk_stub-1.dist-info" / "entry_points.txt").write_text(
        "[console_scripts]\nlightning-sdk = sdk_stub:main"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert lightning_command.main() == 7 and "['studio', 'list']" in capsys.readouterr().out


def test_doctor_passes_installed_dependencies_and_prints_fixes_for_missing_ones(run_lgrl, monkeypatch, tmp_path):
    for name in ("HF_HOME", "HF_HUB_CACHE", "SENTENCE_TRANSFORMERS_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "random.py").write_text("raise SystemExit('the working directory was imported')")
    checks, local_names = doctor._CHECKS, ("spaCy model", "devices")  # their libraries are loaded in this process
    for name in local_names:
        assert getattr(diagnostics, f"check_{checks[name][0]}")()
    monkeypatch.setattr(doctor, "_CHECKS", {name: check for name, check in checks.items() if name not in local_names})
    result = run_lgrl("doctor", expected_exit_code=2)
    failed_line, *absent_lines = (line for line in result.out.splitlines() if " ok " not in line)
    assert ["needs an NVIDIA GPU" in line for line in absent_lines] == [True] * (not torch.cuda.is_available())
    assert (
        "hf download sentence-transformers/all-MiniLM-L6-v2" in failed_line
        and "Failed checks: sentence model" in result.err
    )


def test_opengl_check_fails_if_the_backend_cannot_be_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "lgrl.envs.navigation.miniworld.backend", None)
    with pytest.raises(ImportError, match="miniworld"):
        diagnostics.check_opengl()


def test_a2c_does_not_amplify_advantages_of_a_batch_without_rewards():
    """Normalizing the advantages of such batches permanently collapsed exploration on many seeds."""
    run = build_preset_run("task/v1", "agent/a2c", data={"num_envs": 8, "rollout_steps": 2})
    recorded_batches = []
    run.agent._update_on_minibatch = lambda steps, _: recorded_batches.append(steps)
    run.agent.trainer = Trainer(accelerator="cpu", logger=False)
    run.agent.training_step(run.data.collect_batch())
    (steps,) = recorded_batches
    assert not steps.done.any() and 0 < steps.advantage.abs().max() < 0.1


def test_string_settings_are_not_coerced_to_other_types(run_lgrl, tmp_path):
    literal_values = {"a": "no", "b": "007", "c": "12:30", "d": ["1e3", 2, True, None], "e": "null"}
    flags = ["--env", "X-v0", "--task.goal_pattern", r"#(\d+)", "--task.mission_key=1e3", "--task.image_key", "no"]
    flags += [
        "--task.arguments",
        json.dumps(literal_values),
        "--task.wrappers",
        json.dumps({"my.Wrapper": literal_values}),
    ]
    for _ in range(2):  # from flags, and then from the file
        (tmp_path / "c.yaml").write_text(run_lgrl("fit", *flags, "--print_config").out)
        task, flags = read_yaml(tmp_path / "c.yaml")["task"]["init_args"], ["-c", tmp_path / "c.yaml", "--trust", "my"]
        assert task["arguments"] == literal_values == task["wrappers"]["my.Wrapper"]
        assert (task["goal_pattern"], task["mission_key"], task["image_key"]) == (r"#(\d+)", "1e3", "no")
    stdout = run_lgrl("fit", *flags, "--task.arguments.size", "5", "--task.goal_pattern", "null", "--print_config").out
    assert "size: 5\n" in stdout and "b: '007'" in stdout and "goal_pattern: null" in stdout


@pytest.mark.parametrize(
    ("preset", "flag", "hint"),
    [("task/homes", "--scene", "--task.catalogue"), ("task/r1", "--scene", "task/scene"), ("task/v1", "--env", "gym")],
)
def test_inapplicable_scene_or_env_flag_gives_an_error_with_a_hint(preset, flag, hint, run_expecting_error, tmp_path):
    message = run_expecting_error("fit", "-c", preset, flag, "v1", "--run_dir", tmp_path)
    assert f"{flag} does not apply" in message and hint in message
