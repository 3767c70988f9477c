"""Sends a run's settings and test scores to the Trainer's loggers."""

from typing import Any

from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from lgrl.config import Config


def _select_logged_settings(config: Config) -> Config:
    """The loggers' own settings are omitted, since they may hold an API key."""
    trainer_settings = {name: value for name, value in config["trainer"].items() if name != "logger"}
    return config | {"trainer": trainer_settings}


def log_settings(trainer: Trainer, config: Config) -> None:
    for logger in trainer.loggers:
        logger.log_hyperparams(_select_logged_settings(config))


def log_test_scores(trainer: Trainer, config: Config, summary: dict[str, Any]) -> None:
    scores = {"success_rate": summary["success_rate"], "path_efficiency": summary["path_efficiency"]}
    scores |= {f"kind/{kind}": rate for kind, rate in summary.get("per_kind", {}).items()}
    scores |= {f"held_out/{name}": score["success_rate"] for name, score in summary.get("held_out", {}).items()}
    metrics = {f"test/{name}": value for name, value in scores.items() if value is not None}
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):  # it shows settings only beside metrics that were logged with them
            logger.log_hyperparams(_select_logged_settings(config), metrics, step=summary["env_steps"])
        else:
            logger.log_metrics(metrics, step=summary["env_steps"])
        logger.finalize("success")
