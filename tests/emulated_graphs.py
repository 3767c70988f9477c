"""Emulates CUDA graphs on the CPU, and detects operations that would make a GPU wait for the host."""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from lgrl.envs.navigation.cuda.kernels import Kernel

ATEN = torch.ops.aten
INDEXING_OPERATORS = ATEN.index, ATEN.index_put, ATEN.index_put_, ATEN._index_put_impl_
HOST_READ_TAGS = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
HOST_READ_METHODS = {"numpy", "tolist", "item", "cpu", "__array__", "__bool__", "__int__", "__float__", "__index__"}


class HostReadError(AssertionError):
    pass


class OperatorChecker(TorchDispatchMode):
    """Rejects operators whose result or shape depends on a tensor's values, and records the shapes of the others."""

    def __init__(self):
        super().__init__()
        self.trace = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.overloadpacket in INDEXING_OPERATORS:
            reads_host = any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            reads_host = HOST_READ_TAGS & set(operator.tags)
        if reads_host:
            raise HostReadError(operator)
        result = operator(*args, **kwargs or {})
        self.trace.append((operator, getattr(result, "shape", None)))
        return result


class MethodChecker(TorchFunctionMode):
    """Rejects the reads that dispatch no operator on the CPU."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if getattr(function, "__name__", None) in HOST_READ_METHODS:
            raise HostReadError(function)
        return function(*args, **kwargs or {})


@contextmanager
def forbid_host_reads():
    with MethodChecker(), OperatorChecker() as checker:
        yield checker.trace


class _Recorder(TorchDispatchMode):
    """Records operators with the tensors that they read and write, and keeps what they overwrite."""

    def __init__(self):
        super().__init__()
        self.calls, self.original_storages = [], {}

    def save_storages(self, values):
        for tensor in tree_leaves(values):
            storage = tensor.untyped_storage() if isinstance(tensor, torch.Tensor) else None
            if storage is not None and storage.data_ptr() not in self.original_storages:
                self.original_storages[storage.data_ptr()] = storage, storage.clone()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs, schema = kwargs or {}, operator._schema
        if operator is ATEN.lift_fresh.default and args[0].dim():
            raise HostReadError("a graph cannot copy a tensor from the host")
        named_arguments = dict(zip((argument.name for argument in schema.arguments), args, strict=False)) | kwargs
        self.save_storages([named_arguments.get(argument.name) for argument in schema.arguments if argument.is_write])
        inputs = tree_map_only(torch.Tensor, torch.detach, (args, kwargs))  # with their current shapes and strides
        result = operator(*args, **kwargs)
        if operator.namespace == "aten" and not (operator.is_view or torch.Tag.inplace_view in operator.tags):
            outputs = [leaf.detach() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]
            self.calls.append((operator, inputs, outputs, torch.is_grad_enabled()))
        return result


class EmulatedGraph:
    """Replaces tensordict's `CudaGraphModule`, with the same semantics.

    The last warm-up call runs the function a second time, to record it, and that run changes no existing tensor. Later
    calls run no Python code of the function, and use the tensors' recorded addresses.
    """

    replay_count = 0

    def __init__(self, function, warmup):
        self._function, self._remaining_warmup = function, warmup

    def __call__(self, *arguments):
        if self._remaining_warmup:
            self._remaining_warmup -= 1
            result = self._function(*tree_map_only(torch.Tensor, torch.clone, arguments))
            if not self._remaining_warmup:
                self._capture_graph(tree_map_only(torch.Tensor, torch.clone, arguments))
            return result
        EmulatedGraph.replay_count += 1
        for destination, source in zip(self._inputs, tree_leaves(arguments), strict=True):
            destination.copy_(source)
        for operator, (args, kwargs), outputs, is_grad_enabled in self._calls:
            # The outputs of oneDNN's LSTM depend on the gradient mode. Any casts were recorded.
            with torch.set_grad_enabled(is_grad_enabled), torch.autocast("cpu", enabled=False):
                results = [leaf for leaf in tree_leaves(operator(*args, **kwargs)) if isinstance(leaf, torch.Tensor)]
            for output, result in zip(outputs, results, strict=True):
                if output.data_ptr() != result.data_ptr():
                    output.copy_(result)
        return tree_map_only(torch.Tensor, torch.clone, self._outputs)

    def _capture_graph(self, arguments):
        recorder, launch, rng_state = _Recorder(), Kernel.launch_threads, torch.get_rng_state()

        def record_launch(kernel, env_count):
            with _disable_current_modes():
                recorder.save_storages(kernel.arguments)
            recorder.calls.append((launch, ((kernel, env_count), {}), [], False))
            launch(kernel, env_count)

        self._inputs, Kernel.launch_threads = tree_leaves(arguments), record_launch
        try:
            with forbid_host_reads(), recorder:
                self._outputs = self._function(*arguments)
        finally:
            Kernel.launch_threads = launch
        for storage, original in recorder.original_storages.values():
            storage.copy_(original)
        self._calls = recorder.calls
        torch.set_rng_state(rng_state)
