"""`lgrl test --policy` and `lgrl validate --policy`, which score a policy that lgrl did not train."""

import inspect
import json
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from lgrl.cli.arguments import CommandParser, add_trust_option, parse_positive_int, validate_output_file
from lgrl.cli.scores import print_score
from lgrl.cli.task_options import TASK_EPILOG, add_task_options, names_task, parse_with_task_flags, read_task_config
from lgrl.config import add_working_directory_to_path
from lgrl.errors import UserError


def evaluate_named_policy(command: str, split: str, arguments: Sequence[str]) -> None:
    parser = CommandParser(
        prog=f"lgrl {command} --policy", description=f"Score any policy on the {split} episodes.", epilog=TASK_EPILOG
    )
    parser.add_argument("--policy", required=True, metavar="MODULE.NAME", help="a class, an object or a function")
    add_task_options(parser)
    parser.add_argument("--episodes", type=parse_positive_int, metavar="N", help="by default all official ones")
    if split == "test":
        parser.add_argument("--held_out", metavar="NAME", help='score a held-out condition, such as "new pairs"')
    parser.add_argument("--num_envs", type=parse_positive_int, metavar="N", help="the size of act_batch's batches")
    parser.add_argument("--mission", choices=("text", "tokens", "vector"), default="text", help="the mission's form")
    parser.add_argument("--text_actions", action="store_true", help="add action_names to each observation")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write a CSV file with one row for each episode")
    parser.add_argument("--resume", action="store_true", help="continue the evaluation in that file")
    parser.add_argument("--controls", action="store_true", help="also score the scripts and another instruction")
    parser.add_argument("--json", action="store_true", help="print the score as JSON")
    add_trust_option(parser)
    options, flags = parse_with_task_flags(parser, arguments)
    if not names_task(options):
        parser.error("--policy needs a task, as in -c task/objectnav")
    if options.resume and options.out is None:
        parser.error("--resume needs --out")
    output_path = options.out and validate_output_file(options.out, ".csv")

    from lgrl.envs.task_config import build_task
    from lgrl.evaluation.evaluator import evaluate_policy

    condition = getattr(options, "held_out", None)
    names = ("episodes", "num_envs", "mission", "text_actions", "resume", "controls")
    with redirect_stdout(sys.stderr):  # the policy's output must not corrupt JSON on stdout
        task = build_task(read_task_config(options, flags))
        keywords = {name: getattr(options, name) for name in names}
        score = evaluate_policy(_load_policy(options.policy), task, condition or split, output=output_path, **keywords)
    if options.json:
        print(json.dumps(score))
    else:
        print_score(score, f'"{condition}"' if condition else "held-out" if split == "test" else split)


def _load_policy(name: str) -> Any:
    try:
        add_working_directory_to_path(name)
        policy = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"Cannot import the policy {name}: {error}.") from error
    if not isinstance(policy, type):
        return policy
    try:
        inspect.signature(policy).bind()
    except TypeError as error:
        raise UserError(f"{name} is created without arguments, but is {error}. Name an instance instead.") from error
    return policy()
