import csv
import json

import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def test_a_users_logger_gets_the_settings_and_the_test_score(doors_options, run_lgrl, tmp_path):
    logger = {
        "class_path": "lightning.pytorch.loggers.CSVLogger",
        "init_args": {"save_dir": str(tmp_path), "version": "a"},
    }
    options = ["--steps", 256, "--model.gamma", 0.75, "--trainer.logger", json.dumps(logger)]
    run_lgrl("fit", *doors_options, *options, "--run_dir", tmp_path / "run")
    settings = yaml.safe_load((tmp_path / "lightning_logs/a/hparams.yaml").read_text())
    assert settings["model"]["gamma"] == 0.75 and "logger" not in settings["trainer"]  # which may hold an API key
    with (tmp_path / "lightning_logs/a/metrics.csv").open() as file:
        *_, last_row = csv.DictReader(file)
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (float(last_row["test/success_rate"]), last_row["step"]) == (summary["success_rate"], "256")


def test_tensorboard_shows_the_settings_beside_the_test_scores(v1_run):
    events = EventAccumulator(str(v1_run / "tensorboard")).Reload()
    summary = json.loads((v1_run / "summary.json").read_text())
    for name in ("success_rate", "path_efficiency"):
        assert [event.value for event in events.Scalars(f"test/{name}")] == [pytest.approx(summary[name])]
    assert b"model/gamma" in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
