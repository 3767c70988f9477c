"""Runs a network's forward and backward passes on two threads, each with half of the sequences.

Unlike torch's intra-op threads, the second thread sleeps between passes, so it can share a core with the collector. It
is also faster, as the network's operations are too small for torch to parallelise each one efficiently.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor, nn

from lgrl.networks.observation import Observation

ForwardPass = Callable[[Observation], tuple[Tensor, ...]]  # the first dimension of each output is the sequence


def can_split_batch(network: nn.Module) -> bool:
    """Returns False for batch norm, which mixes sequences, and for a user's module.

    That may also mix them, or sample random numbers in a nondeterministic order.
    """
    module_types = {type(module) for module in network.modules()}
    return nn.BatchNorm2d not in module_types and all(
        module_type.__module__.startswith(("lgrl.", "torch.")) for module_type in module_types
    )


class BatchSplitter:
    """Its results equal those of the whole batch up to rounding, and do not depend on thread scheduling."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        """Gradients are computed only for `parameters`."""
        self._parameters = list(parameters)
        self._executor = ThreadPoolExecutor(1, "lgrl-halves")

    def __call__(self, forward_pass: ForwardPass, steps: Observation) -> tuple[Tensor, ...]:
        if len(steps["is_init"]) < 2 or torch.is_autocast_enabled("cpu"):  # autocast is thread-local
            return forward_pass(steps)
        split_values = {key: values.tensor_split(2) for key, values in steps.items()}
        halves = [{key: pair[half_index] for key, pair in split_values.items()} for half_index in range(2)]
        trainable_parameters = [parameter for parameter in self._parameters if parameter.requires_grad]
        outputs = self._run_on_both_threads(forward_pass, halves)
        return _ConcatenateHalves.apply(outputs, self._run_on_both_threads, *trainable_parameters)

    def _run_on_both_threads(self, function: Callable[[Any], Any], halves: Sequence[Any]) -> tuple[Any, Any]:
        future = self._executor.submit(function, halves[1])
        return function(halves[0]), future.result()

    def close(self) -> None:
        self._executor.shutdown()


class _ConcatenateHalves(torch.autograd.Function):
    """Concatenates the halves' outputs, and backpropagates each half's gradient through its own graph."""

    @staticmethod
    def forward(
        context: Any, halves: Sequence[Sequence[Tensor]], run_on_both_threads: Any, *trainable_parameters: Tensor
    ) -> tuple[Tensor, ...]:
        context.halves, context.run_on_both_threads = halves, run_on_both_threads
        context.trainable_parameters = trainable_parameters
        context.set_materialize_grads(False)
        outputs = tuple(torch.cat(pair) for pair in zip(*halves, strict=True))
        context.mark_non_differentiable(
            *(output for output, half in zip(outputs, halves[0], strict=True) if not half.requires_grad)
        )
        return outputs

    @staticmethod
    def backward(context: Any, *grad_outputs: Tensor | None) -> tuple[Tensor | None, ...]:
        split_gradients = {
            output_index: gradient.tensor_split(2)
            for output_index, gradient in enumerate(grad_outputs)
            if gradient is not None
        }

        def compute_gradients(half_index: int) -> Sequence[Tensor | None]:
            outputs = [context.halves[half_index][output_index] for output_index in split_gradients]
            half_gradients = [pair[half_index] for pair in split_gradients.values()]
            return torch.autograd.grad(outputs, context.trainable_parameters, half_gradients, allow_unused=True)

        pairs = zip(*context.run_on_both_threads(compute_gradients, range(2)), strict=True)
        return None, None, *(None if first is None else first + second for first, second in pairs)
