"""`lgrl saliency`."""

from collections.abc import Sequence
from pathlib import Path

from lgrl.cli.arguments import CommandParser, add_trust_option, parse_positive_int, validate_output_directory
from lgrl.cli.startup import import_training
from lgrl.config import split_names
from lgrl.errors import make_unknown_name_error
from lgrl.tables import format_text_table

METHODS = ("gradient", "integrated_gradients", "occlusion", "grad_cam")
DEFAULT_METHOD = "occlusion"  # gradients are a hundred times faster, but mostly noise
OUTPUTS = ("action", "value", "discriminator")


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(prog="lgrl saliency", description="Show and measure where agents look, on the same frames.")
    parser.add_argument("run_dirs", nargs="+", metavar="RUN_DIR")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the page, pictures and arrays")
    parser.add_argument(
        "--method", type=split_names, metavar="A,B", help=f"{', '.join(METHODS)} or all; by default {DEFAULT_METHOD}"
    )
    parser.add_argument("--of", choices=OUTPUTS, default="action", help="what is explained; by default the action")
    parser.add_argument(
        "--episodes", type=parse_positive_int, metavar="N", help="test episodes; by default 100, or 20 with occlusion"
    )
    parser.add_argument("--ckpt_path", choices=("best", "last"), default="best")
    add_trust_option(parser)
    options = parser.parse_args(arguments)
    methods = list(dict.fromkeys(name.lower().replace("-", "_") for name in options.method or [DEFAULT_METHOD]))
    for method in methods:
        if method not in (*METHODS, "all"):
            raise make_unknown_name_error("method", method, METHODS)
    methods = list(METHODS) if "all" in methods else methods
    episode_count = options.episodes or (20 if "occlusion" in methods else 100)
    output_directory = validate_output_directory(options.out)

    import_training()
    from lgrl.analysis.saliency.study import TABLE_NOTE, Study
    from lgrl.training.loading import open_run

    run_directories = list(dict.fromkeys(options.run_dirs))
    basenames = [Path(run_dir).resolve().name for run_dir in run_directories]
    labels = basenames if len(set(basenames)) == len(basenames) else run_directories
    # Only the batched back end renders object masks.
    runs = {
        label: open_run(run_dir, options.trust, options.ckpt_path, backend="batched")
        for label, run_dir in zip(labels, run_directories, strict=True)
    }
    tables = Study(runs, options.of, episode_count).write(methods, output_directory)
    for method, table in tables.items():
        print(f"{method} of the {options.of}. {TABLE_NOTE}\n{format_text_table(table)}\n")
    if not tables:
        print("This world has no object masks, so there are pictures but no shares.")
    print(f"Page: {output_directory / 'index.html'}")
