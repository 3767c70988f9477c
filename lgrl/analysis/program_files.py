"""Saves a module as an ONNX or torch.export file, by the suffix of its path."""

import logging
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lgrl.errors import UserError
from lgrl.files import atomic_write


def require_exporter(path: Path) -> None:
    if _is_onnx(path) and find_spec("onnxscript") is None:
        raise UserError("ONNX needs more packages. Run: pip install 'lgrl[export]'")


def save_program(
    module: nn.Module, inputs: dict[str, Tensor], dynamic_shapes: Any, output_names: Sequence[str], path: Path
) -> None:
    """`inputs` has an example of each positional argument. The file holds no path of this machine."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the operators of unused packages
    with warnings.catch_warnings(action="ignore"), atomic_write(path) as temporary_path:
        program = torch.export.export(module.eval(), tuple(inputs.values()), dynamic_shapes=dynamic_shapes)
        if _is_onnx(path):
            _save_onnx(program, list(inputs), output_names, temporary_path)
        else:
            _remove_stack_traces(program)
            with temporary_path.open("wb") as file:
                torch.export.save(program, file)


def _is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def _remove_stack_traces(program: torch.export.ExportedProgram) -> None:
    """Each node's stack trace has the absolute paths of lgrl, torch and the user's modules."""
    for module in program.graph_module.modules():
        if isinstance(module, torch.fx.GraphModule):
            for node in module.graph.nodes:
                node.meta.pop("stack_trace", None)


def _save_onnx(
    program: torch.export.ExportedProgram, input_names: list[str], output_names: Sequence[str], path: Path
) -> None:
    from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass

    onnx_program = torch.onnx.export(program, input_names=input_names, output_names=output_names, verbose=False)
    assert onnx_program is not None
    ClearMetadataAndDocStringPass()(onnx_program.model)  # the conversion traces again, and adds stack traces
    onnx_program.save(path, external_data=False)
