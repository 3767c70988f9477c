"""`lgrl align`."""

from argparse import SUPPRESS
from collections.abc import Sequence
from pathlib import Path

from lgrl.cli.arguments import CommandParser, add_trust_option, parse_positive_int
from lgrl.cli.scores import print_score
from lgrl.cli.startup import import_training


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(prog="lgrl align", description="Teach a copy of a trained agent to read free wording.")
    parser.add_argument("--prior", required=True, metavar="DIR", help="the run to copy; it is never changed")
    parser.add_argument("--run_dir", required=True, metavar="DIR", help="the new run's directory")
    add_trust_option(parser)
    method = parser.add_argument_group("settings of method/paraphrase", argument_default=SUPPRESS)
    method.add_argument("--corpus", metavar="FILE", help="your own corpus; by default the task's built-in one")
    method.add_argument("--sentence_count", type=parse_positive_int, metavar="N", help="how many sentences to train on")
    method.add_argument("--typo_probability", type=float, metavar="P", help="the share of them with a typo")
    method.add_argument("--zero_shot", action="store_true", help="leave out the words of the held-out wordings")
    method.add_argument("--model", metavar="NAME", help="a sentence-transformers model, in place of the subword table")
    method.add_argument("--seed", type=int, metavar="N", help="by default 0")
    settings = vars(parser.parse_args(arguments))
    prior, run_dir, trust = (settings.pop(name) for name in ("prior", "run_dir", "trust"))

    import_training()
    from lgrl.training.alignment import align_run

    print_score(align_run(prior, run_dir, settings, trust), "held-out")
    print(f"Run directory: {Path(run_dir).expanduser()}")
