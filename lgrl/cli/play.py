"""`lgrl play`."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from lgrl.cli.arguments import CommandParser, add_trust_option, parse_positive_int, validate_output_file
from lgrl.cli.sentence_options import add_sentence_options, get_config_overrides
from lgrl.cli.startup import import_training
from lgrl.pretrained import get_default_output_path

_RENDER_SIZES = range(128, 721)


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(prog="lgrl play", description="Give a run's agent an instruction, and record a GIF.")
    parser.add_argument("run_dir", metavar="RUN_DIR", help="a run's directory, or a name such as pretrained/fetch")
    parser.add_argument("sentence", nargs="+", metavar="SENTENCE", help="what the agent is to do, in your own words")
    parser.add_argument("--out", type=Path, metavar="FILE", help="by default, play.gif in the run directory")
    parser.add_argument("--episodes", type=parse_positive_int, default=4, metavar="N", help="by default 4")
    parser.add_argument("--goal", metavar="NAME", help="the sentence's goal, to score the episodes against")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="selects the worlds; by default 0")
    parser.add_argument(
        "--render_size", type=parse_positive_int, metavar="PIXELS", help="draw a sharp view of this height"
    )
    add_sentence_options(parser)
    parser.add_argument("--ckpt_path", default="best", metavar="FILE", help="best (the default), last, or a file")
    add_trust_option(parser)
    options = parser.parse_args(arguments)
    output_path = validate_output_file(options.out or get_default_output_path(options.run_dir, "play.gif"), ".gif")
    if not (sentence := " ".join(" ".join(options.sentence).split())):
        parser.error("the sentence is empty")
    if options.render_size is not None and options.render_size not in _RENDER_SIZES:
        parser.error(f"--render_size must be {_RENDER_SIZES[0]} to {_RENDER_SIZES[-1]}, got {options.render_size}")

    import_training()
    from lgrl.analysis.play import play_sentence
    from lgrl.analysis.video import record_video
    from lgrl.training.loading import open_run

    run = open_run(options.run_dir, options.trust, options.ckpt_path, **get_config_overrides(options))
    with closing(run.task):
        lines, results, captions = play_sentence(run, sentence, options.goal, options.episodes, options.seed)
        print(
            *lines,
            *(f"Episode {episode_number}: {caption.outcome}" for episode_number, caption in enumerate(captions, 1)),
            sep="\n",
        )
        record_video(results, captions, output_path, options.render_size)
    print(f"GIF of the agent: {output_path}")
