"""`lgrl fit` and `lgrl learn`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lgrl.cli.arguments import CommandParser, add_trust_option
from lgrl.cli.scores import print_score
from lgrl.cli.startup import import_training
from lgrl.config import split_names

if TYPE_CHECKING:
    from lgrl.runs.directory import RunDirectory

_SETTING_OPTIONS = ("run_dir", "goals", "phrasings", "prior", "scene", "env")


def run_fit(arguments: Sequence[str]) -> None:
    parser = _build_parser(
        "fit", "Train an agent, or continue the run in its directory.", "The goals to train on. By default, all."
    )
    parser.add_argument("--scene", metavar="FILE", help="Your own level.")
    parser.add_argument("--env", metavar="ID", help="Your own Gymnasium environment, as ID or MODULE:ID.")
    _run_training_job("create_fit_job", parser, arguments)


def run_learn(arguments: Sequence[str]) -> None:
    parser = _build_parser("learn", "Teach a trained agent more goals, keeping those it has.", "The goals to add.")
    _run_training_job("create_learn_job", parser, arguments)


def _build_parser(command: str, description: str, goals_help: str) -> CommandParser:
    parser = CommandParser(prog=f"lgrl {command}", description=description, add_help=False)
    parser.add_argument("-c", "--config", action="append", default=[], metavar="NAME", help="A preset or a YAML file.")
    parser.add_argument("--run_dir", metavar="DIR", help="The run's directory. By default, a new one under runs/.")
    parser.add_argument("--goals", type=split_names, metavar="A,B", help=goals_help)
    parser.add_argument("--phrasings", metavar="FILE", help="More instructions for each goal: a YAML file, or v1.")
    parser.add_argument("--prior", metavar="DIR", help="The run to learn from. It is never changed.")
    add_trust_option(parser)
    parser.add_argument("--drop_replay", action="store_true", help="Keep no replay once the run has finished.")
    parser.add_argument("--print_config", action="store_true", help="Print the complete config, and do not train.")
    return parser


def _run_training_job(job_factory_name: str, parser: CommandParser, arguments: Sequence[str]) -> None:
    options, flags = parser.parse_known_args(arguments)
    import_training()
    from lgrl.runs.directory import serialise_config
    from lgrl.training import commands

    settings = {name: value for name in _SETTING_OPTIONS if (value := getattr(options, name, None)) is not None}
    job = getattr(commands, job_factory_name)(options.config, settings, options.trust, flags, parser)
    if options.print_config:
        print(serialise_config(job.config), end="")
        return
    if (summary := job.train(keep_replay=not options.drop_replay)) is not None:
        _print_summary(summary, job.directory)


def _print_summary(summary: dict[str, Any], run_directory: RunDirectory) -> None:
    from lgrl.training.stage_report import format_stage_table

    seconds_by_phase = summary["time"]
    time_breakdown = ", ".join(
        f"{name} {seconds / max(sum(seconds_by_phase.values()), 1e-9):.0%}"
        for name, seconds in seconds_by_phase.items()
    )
    suffix = time_breakdown and f" ({time_breakdown})"
    print(f"Trained for {summary['env_steps']:,} steps in {summary['seconds']:.0f} s{suffix}.")
    print_score(summary, "held-out")
    print(f"Run directory: {run_directory.path}\nLearning curve: {run_directory.curve}")
    if "lifelong" in summary:
        print(f"\nHeld-out success after each stage:\n{format_stage_table(summary['lifelong'])}")
        print(f"Heat map: {run_directory.heat_map}")
