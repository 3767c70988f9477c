"""`lgrl benchmark`."""

import json
import logging
import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lgrl.cli.arguments import CommandParser, parse_positive_int
from lgrl.config import compose_config, split_names
from lgrl.cores import count_usable_cores
from lgrl.errors import UserError, make_unknown_name_error, require_positive
from lgrl.tables import format_text_table

PARTS = ("simulators", "learners", "scaling", "contention", "interfaces", "race", "dqn", "gpu", "cuda")
_DEFAULT_TASKS = ("task/v1", "task/v4", "task/apartment")


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(prog="lgrl benchmark", description="Time lgrl beside MiniWorld and Stable-Baselines3.")
    parser.add_argument("--quick", action="store_true", help="one short round of the simulators and learners")
    parser.add_argument("--only", type=split_names, metavar="A,B", help=f"some of: {', '.join(PARTS)}")
    parser.add_argument("-c", "--config", action="append", metavar="NAME", help="time this task's simulators alone")
    parser.add_argument("--envs", type=parse_positive_int, default=64, help="environments in the batched simulator")
    parser.add_argument("--seconds", type=float, help="length of one measurement; by default 3")
    parser.add_argument("--repeats", type=parse_positive_int, help="measurements of each; by default 5")
    parser.add_argument("--earlier", type=Path, metavar="DIR", help="a checkout of another lgrl, to join the race")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args(arguments)
    seconds = (0.3 if options.quick else 3) if options.seconds is None else options.seconds
    require_positive(seconds=seconds)
    parts = options.only or PARTS[: 1 if options.config else 2 if options.quick else -2]
    if unknown_parts := [part for part in parts if part not in PARTS]:
        raise make_unknown_name_error("part", unknown_parts[0], PARTS)
    if not all(
        compose_config([task])["task"]["class_path"].startswith("lgrl.envs.navigation.")
        for task in options.config or ()
    ):
        parser.error("--config must be a navigation task: no other has two back ends to compare")
    if (earlier_checkout := options.earlier and options.earlier.expanduser().resolve()) and not (
        earlier_checkout / "lgrl"
    ).is_dir():
        raise UserError(f"--earlier must be a checkout of lgrl, but {earlier_checkout} has no lgrl directory.")
    if find_spec("sb3_contrib") is None and {"learners", "race", "dqn"} & set(parts):
        raise UserError("sb3_contrib is not installed. Run: pip install 'lgrl[arm,bench]', or pass --only simulators.")

    import torch

    if "gpu" in parts and not torch.accelerator.is_available():
        raise UserError("--only gpu needs a GPU, but torch detects none. Run lgrl doctor for details.")

    from lgrl.envs.navigation.cuda import kernels
    from lgrl.experiments.benchmark import gpu, suite
    from lgrl.experiments.benchmark.timing import BenchmarkConfig
    from lgrl.training import machine

    if "cuda" in parts:
        kernels.get_device()
    os.environ["PYTHONSAFEPATH"] = "1"  # keeps the working directory off the subprocesses' sys.path
    logging.disable(logging.INFO)  # suppresses Lightning's device messages
    repeats = options.repeats or (1 if options.quick else 5)
    config = BenchmarkConfig(seconds, repeats, count_usable_cores(), baseline_num_envs=2 if options.quick else 8)
    rows_by_part = {
        "simulators": suite.measure_simulators(config, options.envs, options.config or _DEFAULT_TASKS),
        "learners": suite.measure_learners(config),
        "scaling": suite.measure_scaling(config),
        "contention": suite.measure_contention(config),
        "interfaces": suite.measure_interfaces(config, include_large=not options.quick),
        "race": suite.compare_time_to_threshold(repeats, earlier_checkout),
        "dqn": suite.measure_dqn(config),
        "gpu": gpu.measure_gpu_learners(config),
        "cuda": gpu.measure_cuda_backend(config),
    }
    rows = []
    with machine.retain_freed_memory():
        for part in parts:
            for row in rows_by_part[part]:
                rows.append({"part": part} | row)
                print("  ".join(filter(None, _format_row(row))), file=sys.stderr, flush=True)
    logging.disable(logging.NOTSET)
    metadata = {
        "processor": machine.get_processor_name(),
        "cores": config.cores,
        "seconds": seconds,
        "repeats": repeats,
    }
    metadata |= {"gpu": machine.get_gpu_name()} if {"gpu", "cuda"} & set(parts) else {}
    if options.json:
        print(
            json.dumps(
                metadata | {"versions": machine.get_package_versions(), "rows": rows}, indent=1, ensure_ascii=False
            )
        )
    else:
        print("\n{processor}, {cores} cores: median (range) of {repeats}".format(**metadata))
        print(
            format_text_table([["measure", "lgrl", "against", "theirs", "times as fast", ""], *map(_format_row, rows)])
        )


def _format_row(row: dict[str, Any]) -> list[str]:
    def format_summary(key: str) -> str:
        if key not in row:
            return ""
        digits = 2 if row[key]["median"] < 10 else 0
        return "{median:,.{0}f} ({low:,.{0}f} to {high:,.{0}f})".format(digits, **row[key])

    return [
        row["measure"],
        format_summary("ours"),
        row.get("against", ""),
        format_summary("theirs"),
        format_summary("ratio"),
        row.get("note", ""),
    ]
