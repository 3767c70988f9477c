"""`lgrl collect`."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from importlib.util import find_spec

from lgrl.cli.arguments import CommandParser, add_trust_option, parse_positive_int
from lgrl.cli.startup import import_training
from lgrl.cli.task_options import TASK_EPILOG, add_task_options, names_task, parse_with_task_flags, read_task_config
from lgrl.errors import UserError


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(
        prog="lgrl collect",
        description="Write training episodes of a task's expert, or of a run's agent, as a Minari dataset.",
        epilog=TASK_EPILOG,
    )
    parser.add_argument("--dataset_id", required=True, metavar="ID", help="such as fetch/expert-v0")
    parser.add_argument("--episodes", type=parse_positive_int, default=1000, metavar="N", help="by default 1000")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="selects the episodes; by default 0")
    parser.add_argument("--run_dir", metavar="DIR", help="play this run's agent, by default on the run's own task")
    parser.add_argument("--ckpt_path", default="best", metavar="FILE", help="best (the default), last, or a file")
    add_task_options(parser)
    add_trust_option(parser)
    options, flags = parse_with_task_flags(parser, arguments)
    if not (names_task(options) or options.run_dir):
        parser.error("name a task with -c task/NAME, or a run with --run_dir")
    if not (find_spec("minari") and find_spec("h5py")):
        raise UserError("lgrl collect needs Minari. Run: pip install 'lgrl[minari]'")

    from lgrl.envs.episodes import select_expert_actions
    from lgrl.envs.task_config import build_task
    from lgrl.evaluation.datasets import collect_dataset, validate_dataset_id

    validate_dataset_id(options.dataset_id)
    agent = None
    if options.run_dir:
        import_training()
        import lgrl
        from lgrl.runs.directory import RunDirectory

        agent = lgrl.load(options.run_dir, options.ckpt_path, options.trust)
        if not names_task(options):
            options.config = [str(RunDirectory(options.run_dir).config)]
    with closing(build_task(config := read_task_config(options, flags))) as task:
        if agent is None and "expert_action" not in task.privileged:
            raise UserError("This task has no expert. To collect a trained agent's episodes, give its --run_dir.")
        create_actor = partial(agent.create_actor, task) if agent else lambda: select_expert_actions
        policy_name = type(agent.module).__name__ if agent else "expert"
        summary = collect_dataset(
            options.dataset_id, task, config, create_actor, policy_name, options.episodes, options.seed
        )
    print(f"{summary.episode_count:,} episodes, {summary.step_count:,} steps, {summary.success_rate:.1%} successful")
    print(f"Dataset: {summary.path}")
