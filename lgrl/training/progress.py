"""Shows progress in environment steps: a bar on a terminal, or a line for each validation in a log."""

import sys
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from tqdm import tqdm

from lgrl.agents import Agent
from lgrl.progress_bar import UnmonitoredBar

_LAYOUT = "{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} steps, {rate_fmt}{postfix}, {remaining} left"


class StepsProgressBar(ProgressBar):
    def __init__(self, agent: Agent, steps: int) -> None:
        super().__init__()
        self.agent, self.steps = agent, steps
        self._bar: tqdm[Any] | None = None
        self.is_enabled = True

    def enable(self) -> None:
        self.is_enabled = True

    def disable(self) -> None:
        self.is_enabled = False

    def print(self, *parts: Any, **_: Any) -> None:
        (tqdm.write if sys.stderr.isatty() else print)(" ".join(map(str, parts)), file=sys.stderr)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.is_enabled:
            self._bar = UnmonitoredBar(
                total=self.steps,
                initial=min(self.agent.env_steps, self.steps),
                unit=" steps",
                unit_scale=True,
                bar_format=_LAYOUT,
                smoothing=0,
                miniters=1,
                delay=0 if sys.stderr.isatty() else float("inf"),
            )

    def on_train_batch_end(self, *_: Any) -> None:
        if self._bar is not None:
            self._bar.update(min(self.agent.env_steps, self.steps) - self._bar.n)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._bar is not None and self.agent.results is not None:
            self._bar.set_postfix_str(f"success {self.agent.results.success.mean():.1%}", refresh=False)
            if not sys.stderr.isatty():
                print(self._bar, file=sys.stderr, flush=True)

    def on_train_end(self, *_: Any) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
