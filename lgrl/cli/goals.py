"""`lgrl goals similarity` and `lgrl goals export`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lgrl.cli.arguments import CommandParser, add_trust_option
from lgrl.cli.components import instantiate_from_flags
from lgrl.config import compose_config, merge_configs, split_names
from lgrl.envs.arm import ArmTask
from lgrl.envs.external import VisnavTask
from lgrl.envs.navigation import FetchTask, HomesTask, ObjectNavTask
from lgrl.envs.navigation.language.instruction import list_covering_sentences
from lgrl.envs.navigation.scene_file import list_built_in_scenes, load_scene
from lgrl.errors import UserError
from lgrl.goals import GoalEncoder
from lgrl.goals.similarity import compute_cosines, format_table
from lgrl.goals.vectors import write_vectors
from lgrl.goals.words import extract_content_words
from lgrl.runs.directory import open_stored_config

_EPILOG = "The encoder's settings are flags too, such as --encoder.model NAME or --encoder.path FILE."


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(prog="lgrl goals", description="Work with goal encoders.")
    subparsers = parser.add_subparsers(dest="command", required=True)
    similarity_parser = subparsers.add_parser("similarity", help="print the cosines between words", epilog=_EPILOG)
    similarity_parser.add_argument("words", nargs="+", metavar="WORD")
    similarity_parser.add_argument("--to", type=split_names, metavar="A,B", help="the columns, if not the same words")
    export_parser = subparsers.add_parser("export", help="write words' vectors as a text file", epilog=_EPILOG)
    export_parser.add_argument("words", nargs="*", metavar="WORD", help="by default, the built-in tasks' words")
    export_parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new file")
    for subparser, default in ((similarity_parser, "encoder/vectors"), (export_parser, "encoder/spacy")):
        subparser.add_argument("-c", "--config", action="append", metavar="NAME", help=f"by default, {default}")
        subparser.add_argument("--encoder", "--encoder.class_path", metavar="CLASS", help="an encoder's class path")
        add_trust_option(subparser)
        subparser.set_defaults(default_encoder=default)
    other_arguments, encoder_flags = _split_encoder_flags(arguments)
    options = parser.parse_args(other_arguments)
    check_config = partial(open_stored_config, trust=options.trust, needs_encoder=True)
    block = compose_config(options.config or [options.default_encoder], screen=check_config)["encoder"]
    block = merge_configs(block, {"class_path": options.encoder}) if options.encoder else block
    encoder: GoalEncoder = instantiate_from_flags("encoder", block, GoalEncoder, encoder_flags)

    if options.command == "similarity":
        columns = options.to or options.words
        print(format_table(options.words, columns, compute_cosines(encoder, options.words, columns)))
        return
    if not encoder.has_meaning:
        raise UserError(f"{encoder.space} has no word vectors to export.")
    if options.out.exists():
        raise UserError(f"{options.out} exists, and nothing is overwritten. Choose another --out.")
    words = list(
        dict.fromkeys(
            word for text in options.words or _list_built_in_instructions() for word in extract_content_words(text)
        )
    )
    write_vectors(options.out, words, encoder.encode(words))
    print(f"Wrote {len(words)} vectors from {encoder.space} to {options.out}")


def _list_built_in_instructions() -> list[str]:
    scenes = [load_scene(name).instructions for name in list_built_in_scenes()]
    instructions = [
        text for targets in (*scenes, ArmTask(boxes=5).targets, VisnavTask().targets) for text in targets.values()
    ]
    home_missions = [
        text for task in (HomesTask(), ObjectNavTask(), FetchTask()) for text in task.get_covering_missions()
    ]
    return [*instructions, *list_covering_sentences(), *home_missions]


def _split_encoder_flags(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Separate the `--encoder.*` flags, whose values argparse would parse as positional arguments."""
    other_arguments, encoder_flags = [], []
    tokens = iter(arguments)
    for token in tokens:
        if token.startswith("--encoder.") and not token.startswith("--encoder.class_path"):
            encoder_flags += [token.replace(".init_args.", ".", 1)] + ([] if "=" in token else [next(tokens, "")])
        else:
            other_arguments.append(token)
    return other_arguments, encoder_flags
