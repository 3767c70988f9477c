"""`lgrl report`."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from lgrl.cli.arguments import CommandParser, log_message, validate_output_directory
from lgrl.config import split_names
from lgrl.errors import require_fraction
from lgrl.pretrained import resolve_run_path
from lgrl.tables import format_text_table

_MAX_SETTING_ROWS = 25  # in the terminal


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(prog="lgrl report", description="Compare runs, grouped by what differs in their configs.")
    parser.add_argument(
        "directories", nargs="+", type=Path, metavar="DIR", help="a run, or a directory with runs in it"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the page, figures and tables")
    parser.add_argument("--against", choices=("steps", "updates", "seconds"), default="steps")
    parser.add_argument(
        "--metrics", type=split_names, default=[], metavar="A,B", help="also plot these columns of metrics.csv"
    )
    parser.add_argument("--thresholds", type=split_names, default="0.5,0.9", metavar="A,B", help="by default 0.5,0.9")
    parser.add_argument(
        "--baseline", metavar="GROUP", help="to compare the others with; by default the group `plain`, if any"
    )
    options = parser.parse_args(arguments)
    output_directory = validate_output_directory(options.out)
    try:
        thresholds = list(map(float, options.thresholds))
    except ValueError:
        parser.error(f"--thresholds must be numbers, such as 0.5,0.9, got {','.join(options.thresholds)}")
    for threshold in thresholds:
        require_fraction(thresholds=threshold)

    from lgrl.experiments.modes import describe_mixed_modes
    from lgrl.experiments.report.groups import find_baseline, find_runs, group_runs
    from lgrl.experiments.report.page import SRR_AND_SEI, write_report
    from lgrl.experiments.report.summary_tables import get_summaries

    groups = group_runs(find_runs(list(map(resolve_run_path, options.directories))), log_message)
    baseline = find_baseline(groups, options.baseline)
    tables = write_report(groups, options.against, thresholds, baseline, output_directory, options.metrics)
    parts = [format_text_table(tables["scores"]), *describe_mixed_modes(get_summaries(groups))]
    if len(settings := tables["settings"]) > _MAX_SETTING_ROWS:
        keys = list(dict.fromkeys(row[0] for row in settings[1:]))
        parts.append(textwrap.fill(f"The page has the values of the settings that differ: {', '.join(keys)}.", 100))
    elif len(settings) > 1:
        parts.append(format_text_table(settings))
    parts.append(format_text_table(tables["efficiency"]))
    if baseline:
        parts.append(textwrap.fill(f"{SRR_AND_SEI} The baseline is {baseline}.", 100))
    print(*parts, f"Page: {output_directory / 'index.html'}", sep="\n\n")
