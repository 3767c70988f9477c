"""The parts of `lgrl benchmark`. Each yields its result rows as they are measured."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from lgrl.config import compose_config
from lgrl.envs.navigation.scene_file import load_scene
from lgrl.experiments.benchmark.simulators import SimulatorPool
from lgrl.experiments.benchmark.timing import (
    Benchmark,
    BenchmarkConfig,
    Rows,
    build_comparison_row,
    run_interleaved,
    summarize_samples,
)

# The loop exits when its parent process is killed.
_BUSY_LOOP = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
_LEARNER_CASES = {  # name: (presets, the baseline's Gymnasium id, the baseline's algorithm)
    "V1, PPO": (("task/v1", "agent/ppo"), "lgrl/NavV1-v0", "RecurrentPPO"),
    "V1, PPO with GDAN": (("task/v1", "method/gdan"), "lgrl/NavV1-v0", "RecurrentPPO"),
    "V1, PPO with the quick preset": (("task/v1_quick", "method/gace"), None, None),
    "V1, A2C": (("task/v1", "agent/a2c"), None, None),
    "apartment, DRQN": (("task/apartment",), "lgrl/Apartment-v0", "DQN"),
    "R1, SAC": (("task/r1",), "lgrl/ArmR1-v0", "SAC"),
}


def _get_task_settings(preset: str) -> dict[str, Any]:
    return {"task" if key == "class_path" else key: value for key, value in compose_config([preset])["task"].items()}


def measure_simulators(config: BenchmarkConfig, num_envs: int, tasks: Sequence[str]) -> Rows:
    """Compare simulator throughput. MiniWorld uses one environment per process, since more are no faster."""
    with closing(SimulatorPool(config.cores)) as pool:
        for task in tasks:
            settings = _get_task_settings(task)
            benchmarks = {
                "ours": pool.make_benchmark(settings, "batched", num_envs, config.cores, config.seconds / 4),
                "the raw simulator": pool.make_benchmark(settings, "raw", num_envs, config.cores, config.seconds / 4),
                "MiniWorld": pool.make_benchmark(settings, "miniworld", 1, config.cores, config.seconds),
            }
            name = settings.get("scene", "homes")
            if "scene" not in settings or load_scene(name).missions:  # isolates the cost of world sampling
                v1_settings = _get_task_settings("task/v1")
                benchmarks["ours on V1"] = pool.make_benchmark(
                    v1_settings, "batched", num_envs, config.cores, config.seconds / 4
                )
            rates = run_interleaved(benchmarks, config)
            for baseline_name in ("MiniWorld", "the raw simulator", *list(rates)[3:]):
                yield build_comparison_row(
                    f"{name}: make_vec steps/s", rates["ours"], baseline_name, rates[baseline_name]
                )


def measure_learners(config: BenchmarkConfig) -> Rows:
    from lgrl.experiments.benchmark.training import (
        build_preset_run,
        make_network_benchmark,
        make_training_benchmark,
        select_fastest_thread_count,
        with_thread_count,
    )

    for name, (presets, gymnasium_id, algorithm_name) in _LEARNER_CASES.items():
        run = build_preset_run(*presets)
        with ExitStack() as stack:
            network_run = build_preset_run(*presets)
            stack.callback(network_run.data.teardown, "fit")
            benchmarks = {"the network alone": make_network_benchmark(network_run)}
            if gymnasium_id and algorithm_name:
                benchmarks |= _make_baseline_benchmarks(run, gymnasium_id, algorithm_name, config, stack)
            # The same thread count as `lgrl fit`.
            tuned_benchmarks = {"ours": with_thread_count(make_training_benchmark(run), config.cores)}
            tuned_benchmarks["ours"](config.seconds)  # warm-up, which also fills GACE's goal storage
            tuned_benchmarks |= {
                key: select_fastest_thread_count(benchmark, config.cores, config.seconds / 2)
                for key, benchmark in benchmarks.items()
            }
            if config.cores > 1:
                mode_label = "without overlap" if run.data.overlap else "with overlap"
                toggled_benchmark = make_training_benchmark(
                    build_preset_run(*presets, data={"overlap": not run.data.overlap})
                )
                tuned_benchmarks[f"ours {mode_label}"] = with_thread_count(toggled_benchmark, config.cores)
                tuned_benchmarks[f"ours {mode_label}"](config.seconds)
                tuned_benchmarks["ours on one core"] = with_thread_count(make_training_benchmark(run), 1)
            rates = run_interleaved(tuned_benchmarks, config)
        unit, steps_per_unit = (
            ("updates", run.config["data"]["steps_per_update"]) if run.task.continuous else ("steps", 1)
        )
        lgrl_values, *baseline_series = ([rate / steps_per_unit for rate in series] for series in rates.values())
        for baseline_name, baseline_values in zip(list(rates)[1:], baseline_series, strict=True):
            yield build_comparison_row(f"{name}: training {unit}/s", lgrl_values, baseline_name, baseline_values)


def measure_contention(config: BenchmarkConfig) -> Rows:
    """Compare multi-threaded and single-threaded training while one busy process runs per core."""
    from lgrl.experiments.benchmark.training import build_preset_run, make_training_benchmark, with_thread_count

    with ExitStack() as stack:
        for _ in range(config.cores):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-S", "-c", _BUSY_LOOP]))
            stack.callback(process.kill)
        for name, preset in {"V1, PPO": "task/v1", "homes, PPO": "task/homes"}.items():
            benchmark = make_training_benchmark(build_preset_run(preset))
            benchmark(config.seconds / 4)
            rates = run_interleaved(
                {"ours": with_thread_count(benchmark, config.cores), "one": with_thread_count(benchmark, 1)}, config
            )
            yield build_comparison_row(
                f"{name}: training steps/s on busy cores", rates["ours"], "one thread", rates["one"]
            )


def measure_dqn(config: BenchmarkConfig) -> Rows:
    """Compare DRQN without its LSTM with Stable-Baselines3's DQN, both on the batched simulator."""
    from lgrl.experiments.benchmark import baselines, training

    run = training.build_preset_run("task/apartment", network={"recurrent": False})
    with closing(baselines.make_batched_env(run, "lgrl/Apartment-v0")) as env:
        peer = baselines.make_learning_benchmark(baselines.make_off_policy_model(run, env), run.data.batch_steps)
        benchmarks = {
            "ours": training.with_thread_count(training.make_training_benchmark(run), config.cores),
            "peer": training.select_fastest_thread_count(peer, config.cores, config.seconds / 2),
        }
        benchmarks["ours"](config.seconds / 2)
        rates = run_interleaved(benchmarks, config)
    name = "apartment, DRQN without an LSTM: training steps/s"
    yield build_comparison_row(name, rates["ours"], "DQN on our simulator", rates["peer"])


def _make_baseline_benchmarks(
    run: Any, gymnasium_id: str, algorithm_name: str, config: BenchmarkConfig, stack: ExitStack
) -> dict[str, Benchmark]:
    from lgrl.experiments.benchmark import baselines

    make_model = baselines.make_off_policy_model if run.agent.replays else baselines.make_recurrent_ppo
    reference_name = "PyBullet" if run.task.continuous else "MiniWorld"
    envs = {reference_name: baselines.make_subprocess_env(gymnasium_id, config.baseline_num_envs)}
    if not run.task.continuous:
        envs["our simulator"] = baselines.make_batched_env(run, gymnasium_id)
    return {
        f"{algorithm_name} on {simulator_name}": baselines.make_learning_benchmark(
            make_model(run, stack.enter_context(closing(env))), run.data.batch_steps
        )
        for simulator_name, env in envs.items()
    }


def compare_time_to_threshold(seed_count: int, earlier_checkout: Path | None) -> Rows:
    from lgrl.experiments.benchmark.time_to_threshold import FIRST_SEED, SUCCESS_THRESHOLD, measure_time_to_threshold

    runs = {
        seed: measure_time_to_threshold(seed, earlier_checkout) for seed in range(FIRST_SEED, FIRST_SEED + seed_count)
    }
    for baseline_name in list(runs[FIRST_SEED])[1:]:
        paired_results = {
            implementation: [run[implementation] for run in runs.values()] for implementation in ("ours", baseline_name)
        }
        lgrl_values, baseline_values = ([run["seconds"] for run in results] for results in paired_results.values())
        row = build_comparison_row(
            f"V1: seconds to {SUCCESS_THRESHOLD:.0%}", lgrl_values, baseline_name, baseline_values
        )
        note = f"By the means, {sum(baseline_values) / sum(lgrl_values):.2f} times as fast."
        if below_threshold := [
            f"seed {seed} of {implementation}"
            for seed in runs
            for implementation in paired_results
            if not runs[seed][implementation]["reached"]
        ]:
            note += f" Stopped short, so its time is a lower bound: {', '.join(below_threshold)}."
        yield row | {
            "ratio": summarize_samples([1 / ratio for ratio in row["ratio"]["all"]]),
            "runs": paired_results,
            "note": note,
        }


def measure_interfaces(config: BenchmarkConfig, include_large: bool) -> Rows:
    from lgrl.experiments.benchmark.interfaces import generate_interface_benchmarks

    with tempfile.TemporaryDirectory() as directory:
        scenes = {"one apartment": build_apartments_scene(1), "ten apartments": build_apartments_scene(10)}
        for metric_name, benchmark in generate_interface_benchmarks(Path(directory), scenes, include_large):
            yield {
                "measure": metric_name,
                "ours": summarize_samples(run_interleaved({metric_name: benchmark}, config)[metric_name]),
            }


def measure_scaling(config: BenchmarkConfig) -> Rows:
    """Vary one parameter at a time from the V1 and PPO presets on one core."""
    from lgrl.experiments.benchmark.training import build_preset_run, make_training_benchmark, with_thread_count

    v1_settings = _get_task_settings("task/v1")
    cases = {f"{num_envs:,} environments": (v1_settings, num_envs, 1) for num_envs in (16, 64, 256, 1024)}
    cases[f"{config.cores} cores"] = v1_settings, 64, config.cores
    cases |= {
        f"{side}×{side} pixels": (v1_settings | {"image_size": [side, side]}, 64, 1) for side in (42, 64, 84, 128)
    }
    apartment_settings = _get_task_settings("task/apartment")
    cases |= {
        "the apartment": (apartment_settings, 64, 1),
        "ten apartments": (apartment_settings | {"scene": build_apartments_scene(10)}, 64, 1),
    }
    with closing(SimulatorPool(config.cores)) as pool:
        benchmarks = {}
        for name, (task, num_envs, cores) in cases.items():
            task_overrides = {key: value for key, value in task.items() if key != "task"}
            run = build_preset_run("task/v1", "encoder/onehot", task=task_overrides, data={"num_envs": num_envs})
            benchmarks[f"{name}: make_vec steps/s"] = pool.make_benchmark(task, "batched", num_envs, cores, 0.1)
            benchmarks[f"{name}: training steps/s"] = with_thread_count(make_training_benchmark(run), cores)
        for metric_name, rates in run_interleaved(benchmarks, config).items():
            yield {"measure": metric_name, "ours": summarize_samples(rates)}


def build_apartments_scene(apartment_count: int) -> dict[str, Any]:
    """Return a scene of `apartment_count` apartments along x, with a door between adjacent corridors."""
    apartment = load_scene("apartment").model_dump(mode="json")
    rooms, doors, objects = {}, [], {}
    for index in range(apartment_count):
        x_offset = 18.25 * index
        for name, room in apartment["rooms"].items():
            rooms[f"{name} {index}"] = room | {"x": [x + x_offset for x in room["x"]]}
        for door in apartment["doors"]:
            doors.append(
                {"rooms": [f"{name} {index}" for name in door["rooms"]], "span": [x + x_offset for x in door["span"]]}
            )
        for name, target in apartment["objects"].items():
            objects[f"{name} {index}"] = target | {"at": [target["at"][0] + x_offset, target["at"][1]]}
        if index:
            doors.append({"rooms": [f"corridor {index - 1}", f"corridor {index}"], "span": [5.5, 7.4]})
    return apartment | {"rooms": rooms, "doors": doors, "objects": objects}
