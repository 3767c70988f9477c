"""`lgrl validate`, `test` and `predict`, which need only a run directory."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lgrl.cli.arguments import CommandParser, add_trust_option, validate_output_file
from lgrl.cli.evaluate_policy import evaluate_named_policy
from lgrl.cli.scores import print_score, print_sentence_score
from lgrl.cli.startup import import_training
from lgrl.config import compose_config, merge_configs, merge_override_files, split_names
from lgrl.envs.goal_episodes import GoalEpisodeFinder
from lgrl.envs.phrasings import read_phrasings
from lgrl.envs.sentence_table import SentenceRow, read_sentence_table
from lgrl.envs.task import FIRST_TEST_SEED
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.pretrained import get_default_output_path

if TYPE_CHECKING:
    from lightning import Trainer

    from lgrl.training.build import Run

_TRAINING_FLAGS = {"--seed", "--seed_everything", "--steps", "--until"}


def run_validate(arguments: Sequence[str]) -> None:
    _evaluate_split("validate", "validation", arguments)


def run_test(arguments: Sequence[str]) -> None:
    _evaluate_split("test", "test", arguments)


def _evaluate_split(command: str, split: str, arguments: Sequence[str]) -> None:
    if any(argument.partition("=")[0] == "--policy" for argument in arguments):
        return evaluate_named_policy(command, split, arguments)
    description = f"Score a run's agent, acting greedily, on the {split} episodes."
    parser = _build_parser(command, f"{description} For any other policy, see lgrl {command} --policy NAME --help.")
    parser.add_argument("--phrasings", metavar="FILE", help="Also score the sentences in this YAML file.")
    parser.add_argument(
        "--sentences", type=Path, metavar="FILE", help="Score a TSV or CSV table with the columns goal and text."
    )
    parser.add_argument(
        "--controls", action="store_true", help="Also score the scripts and another episode's instruction."
    )
    parser.add_argument("--json", action="store_true", help="Print the score as JSON.")
    if (table_path := (options := parser.parse_known_args(arguments)[0]).sentences) is not None:
        if options.phrasings or options.goals or options.controls:
            parser.error("--sentences cannot be combined with --phrasings, --goals or --controls")
        return _evaluate_sentences(parser, split, arguments, read_sentence_table(table_path.expanduser()))
    with _load_run(parser, split, arguments) as (options, run, trainer):
        from lgrl.evaluation.controls import score_controls
        from lgrl.training.scoring import compute_score

        getattr(trainer, command)(run.agent, datamodule=run.data, verbose=False)
        if (results := run.agent.results) is None:
            raise UserError(f"The Trainer's settings disable {command}.")
        score = compute_score(results, run.agent, split)
        if options.controls:
            score["controls"] = score_controls(results, run.agent.play)
    if options.json:
        print(json.dumps(score))
    else:
        print_score(score, "held-out" if split == "test" else split)


def _evaluate_sentences(parser: CommandParser, split: str, arguments: Sequence[str], table: list[SentenceRow]) -> None:
    with _load_run(parser, split, arguments) as (options, run, _):
        from lgrl.training.sentence_scoring import score_sentences

        score = score_sentences(run.agent, table, run.data.test_set if split == "test" else run.data.validation_set)
    if options.json:
        print(json.dumps(score))
    else:
        print_sentence_score(score)


def run_predict(arguments: Sequence[str]) -> None:
    parser = _build_parser("predict", "Record a run's agent on the first test episodes.")
    parser.add_argument("--out", type=Path, metavar="FILE", help="By default, episodes.gif in the run directory.")
    parser.add_argument(
        "--held_out", metavar="NAME", help='A condition that training never shows, such as "new pairs".'
    )
    parser.add_argument("--sentences", type=Path, metavar="FILE", help="Record the first rows of a table of sentences.")
    with _load_run(parser, "predict", arguments) as (options, run, trainer):
        from lgrl.analysis.video import create_captions, record_video

        output_path = validate_output_file(
            options.out or get_default_output_path(options.run_dir, "episodes.gif"), ".gif"
        )
        if options.held_out is not None:
            if (variant := (variants := run.task.variants()).get(" ".join(options.held_out.lower().split()))) is None:
                raise (
                    make_unknown_name_error("held-out condition", options.held_out, variants)
                    if variants
                    else UserError("This task has no held-out condition.")
                )
            run.data.predict_set = run.data.predict_set.with_variant(variant)
        if options.sentences is not None:
            run.agent.require_missions()
            rows = read_sentence_table(options.sentences.expanduser())[: len(run.data.predict_set)]
            finder = GoalEpisodeFinder(run.data.predict_set.task, FIRST_TEST_SEED)
            episodes = finder.create_episodes([finder.resolve_goal(row.goal) for row in rows])
            run.data.predict_set = episodes.with_instructions([row.text for row in rows])
        results: Any
        (results,) = trainer.predict(run.agent, datamodule=run.data) or []
        record_video(results, captions := create_captions(results), output_path)
    for caption in captions:
        print(": ".join(filter(None, [caption.instruction, caption.outcome])))
    print(f"GIF of the agent: {output_path}")


def _build_parser(command: str, description: str) -> CommandParser:
    parser = CommandParser(prog=f"lgrl {command}", description=description, add_help=False)
    parser.add_argument("--run_dir", metavar="DIR", help="The run's directory.")
    parser.add_argument("--ckpt_path", default="best", metavar="FILE", help="best (the default), last, or a file.")
    parser.add_argument("--episodes", metavar="N", help="How many episodes to play.")
    parser.add_argument("--goals", type=split_names, metavar="A,B", help="The goals to play. By default, the run's.")
    add_trust_option(parser)
    parser.add_argument("-c", "--config", action="append", default=[], metavar="FILE", help="A YAML file of overrides.")
    return parser


@contextmanager
def _load_run(parser: CommandParser, split: str, arguments: Sequence[str]) -> Iterator[tuple[Namespace, Run, Trainer]]:
    options, flags = parser.parse_known_args(arguments)
    is_help_requested = "-h" in flags or "--help" in flags
    if options.run_dir is None and not is_help_requested:
        parser.error("--run_dir is required")
    if training_flags := {flag.partition("=")[0] for flag in flags} & _TRAINING_FLAGS:
        parser.error(f"{min(training_flags)} applies only to training: the {split} episodes are the same for every run")

    import_training()
    from lgrl.runs.directory import RunDirectory
    from lgrl.training.loading import load_run_from_checkpoint
    from lgrl.training.settings import RunCLI

    run_directory = RunDirectory(options.run_dir or ".")
    phrasings = getattr(options, "phrasings", None)
    config = compose_config([]) if is_help_requested else run_directory.read_config(options.trust)
    config = merge_configs(config, merge_override_files(options.config, run_directory.config))
    if options.episodes is not None:
        flags += [f"--data.{split}_episodes", options.episodes]
    if phrasings is not None:
        file_phrasings = read_phrasings(phrasings)
        groups = getattr(file_phrasings, split) or {Path(phrasings).name: file_phrasings.train}
        config["phrasings"] = {"train": (config["phrasings"] or {}).get("train", {}), split: groups}
    cli = RunCLI(config, flags, parser)
    # Under SLURM, Lightning loads any hpc_ckpt_*.ckpt in `default_root_dir`. A file path prevents that.
    trainer_kwargs = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = cli.make_trainer(default_root_dir=run_directory.config, **trainer_kwargs)
    run = load_run_from_checkpoint(cli.settings, run_directory.get_checkpoint_path(options.ckpt_path), options.goals)
    if phrasings is not None:
        scored_goals = run.task.resolve_goals(options.goals or run.task.goals)
        phrased_goals = dict.fromkeys(run.task.resolve_goal(goal) for group in groups.values() for goal in group)
        if unscored_goals := [goal for goal in phrased_goals if goal not in scored_goals]:
            message = (
                f"{phrasings} has sentences for {', '.join(unscored_goals)}, which are not among the goals being scored"
            )
            if len(unscored_goals) == len(phrased_goals) or options.goals is None:
                raise UserError(f"{message}. Name the goals to score, trained or not, with --goals.")
    with closing(run.task):
        yield options, run, trainer
