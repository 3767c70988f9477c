"""`lgrl drive`."""

from collections.abc import Sequence
from contextlib import closing

from lgrl.cli.arguments import CommandParser, add_trust_option
from lgrl.cli.task_options import TASK_EPILOG, add_task_options, parse_with_task_flags, read_task_config


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(
        prog="lgrl drive", description="Play a navigation task yourself, by keyboard.", epilog=TASK_EPILOG
    )
    add_task_options(parser)
    parser.add_argument("--episode", type=int, default=0, metavar="N", help="the first episode's seed; by default 0")
    add_trust_option(parser)
    options, flags = parse_with_task_flags(parser, arguments)
    if not 0 <= options.episode < 2**62:
        parser.error(f"--episode must be 0 to {2**62 - 1}")

    from lgrl.analysis.driving import drive_episodes
    from lgrl.envs.task_config import build_task

    with closing(build_task(read_task_config(options, flags))) as task:
        for line in drive_episodes(task, options.episode):
            print(line, flush=True)
