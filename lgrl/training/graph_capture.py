"""Decides which parts of a run on the backend cuda are replayed as CUDA graphs, and logs those that are not."""

from collections.abc import Iterator
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.utilities.model_helpers import is_overridden
from torch import nn

from lgrl.agents import ActorCritic
from lgrl.methods import Method
from lgrl.training.base_curriculum import BaseCurriculum
from lgrl.training.build import Run
from lgrl.training.run_checkpoint import log_message

_UPDATE_HOOKS = ("on_before_backward", "on_after_backward", "on_before_optimizer_step", "on_before_zero_grad")


def _is_capturable(component: Any) -> bool:
    """A subclass does not inherit the declaration, since a replay would silently skip its Python code."""
    return "is_capturable" in vars(type(component)) and component.is_capturable


class GraphCapture(Callback):
    def __init__(self, run: Run) -> None:
        self._run = run

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        from lgrl.agents.update_graph import UpdateGraph

        agent, data = self._run.agent, self._run.data
        if not data.cuda_graphs:
            return
        shared_causes = list(self._list_shared_causes(trainer))
        methods: dict[str, Any] = {name: method for name, method in agent.methods.items() if not _is_capturable(method)}
        guides = [name for name, method in methods.items() if type(method).guide is not Method.guide]
        causes = {
            "Rollouts": [*shared_causes, *guides],
            "Updates": [*shared_causes, *methods, *self._list_trainer_causes(trainer)],
        }
        if host_keys := data.list_host_keys():
            log_message(
                trainer, f"The rules run on the CPU, which computes {' and '.join(host_keys)}. The GPU renders."
            )
            causes["Rollouts"] += host_keys
        for part, names in causes.items():
            if names:
                log_message(trainer, f"{part} run without a CUDA graph, because of {', '.join(names)}.")
        data.captures_rollouts = not causes["Rollouts"]
        if isinstance(agent, ActorCritic) and not causes["Updates"]:
            agent.update_graph = UpdateGraph(agent, agent.learn_from_rollout)

    def _list_shared_causes(self, trainer: Trainer) -> Iterator[str]:
        if not _is_capturable(agent := self._run.agent):
            yield type(agent).__name__
        if any(isinstance(callback, BaseCurriculum) for callback in trainer.callbacks):  # type: ignore[attr-defined]
            yield "the curriculum"
        modules: list[nn.Module] = [agent.network]
        while modules:  # the children of a module that cannot be captured are not listed
            if type(module := modules.pop()).__module__.startswith(("lgrl.", "torch.")) or _is_capturable(module):
                modules += module.children()
            else:
                yield type(module).__name__

    def _list_trainer_causes(self, trainer: Trainer) -> Iterator[str]:
        if trainer.precision == "16-mixed":  # whose gradient scaler reads the device
            yield "trainer.precision 16-mixed"
        for callback in trainer.callbacks:  # type: ignore[attr-defined]
            if any(is_overridden(hook, callback) for hook in _UPDATE_HOOKS):
                yield type(callback).__name__

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """Lightning has moved the weights off the device, so the graph's addresses are invalid."""
        if isinstance(self._run.agent, ActorCritic):
            self._run.agent.update_graph = None
