import pytest
import yaml
from probes import read_metrics

from lgrl.runs.directory import RunDirectory

IMITATION_FLAGS = ["-c", "task/attributes", "-c", "method/imitation"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (IMITATION_FLAGS, {"decay_steps": 1_000_000, "imitation": 700_000}),
        ([*IMITATION_FLAGS, "--steps", "1e5"], {"decay_steps": 100_000, "imitation": 70_000}),
        (
            [*IMITATION_FLAGS, "--steps=3e6", "--model.decay_steps=1e6"],
            {"decay_steps": 1_000_000, "imitation": 2_100_000},
        ),
        (
            [*IMITATION_FLAGS, "--steps", 10, "--methods.imitation.init_args.decay_steps", 700_000],
            {"imitation": 700_000},
        ),
        (["-c", "task/apartment", "--steps", 30_000], {"decay_steps": 30_000, "epsilon_steps": 5000}),
        (["-c", "task/v1", "-c", "agent/drqn"], {"decay_steps": 500_000, "epsilon_steps": 50_000}),
        (["-c", "task/apartment", "-c", "agent/drqn_paper", "--steps", "2e6"], {"epsilon_steps": 1_000_000}),
    ],
)
def test_schedules_scale_with_steps_unless_set_explicitly(arguments, expected, run_lgrl):
    config = yaml.safe_load(run_lgrl("fit", *arguments, "--print_config").out)
    imitation = config["methods"].get("imitation", {}).get("init_args", {})
    assert expected.items() <= (config["model"]["init_args"] | {"imitation": imitation.get("decay_steps")}).items()


def test_config_file_sets_steps_or_a_schedule(run_lgrl, tmp_path):
    (tmp_path / "short.yaml").write_text("steps: 1000\nmethods: {imitation: {decay_steps: 5}}")
    config = yaml.safe_load(run_lgrl("fit", *IMITATION_FLAGS, "-c", tmp_path / "short.yaml", "--print_config").out)
    assert config["model"]["init_args"]["decay_steps"] == 1000
    assert config["methods"]["imitation"]["init_args"]["decay_steps"] == 5


def test_an_extended_run_keeps_its_schedules(doors_options, run_lgrl, tmp_path):
    command = ["fit", *doors_options, "-c", "method/imitation", "--data.validate_every", 256, "--run_dir", tmp_path]
    run_lgrl(*command, "--steps", 512)
    assert "stays at 0.0001, which it reached at step 512" in run_lgrl(*command, "--steps", 768).err
    rates = [float(row["train/learning_rate"]) for row in read_metrics(tmp_path)]
    assert rates == pytest.approx([1.05e-3, 1e-4, 1e-4])
    assert RunDirectory(tmp_path).read_stored_config()["methods"]["imitation"]["decay_steps"] == round(0.6 * 512)
    run_lgrl(*command, "--steps", 1024, "--methods.imitation.decay_steps", 2000)
    assert RunDirectory(tmp_path).read_stored_config()["methods"]["imitation"]["decay_steps"] == 2000
