"""Writes a paper's report: each claim's verdict, then each study's curves and reproduced and published results."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from lgrl.analysis import pages
from lgrl.experiments.modes import describe_mixed_modes
from lgrl.experiments.report.page import SRR_AND_SEI, plot_curves, save_figure, save_table
from lgrl.experiments.report.summary_tables import (
    Groups,
    Table,
    build_efficiency_table,
    build_runs_table,
    build_scores_table,
    get_summaries,
)
from lgrl.experiments.reproduce.hypothesis_tests import CONFIDENCE, StudyData
from lgrl.experiments.reproduce.studies import Paper, Study, StudyResults, load_study_results
from lgrl.experiments.sweep.plan import Trial
from lgrl.files import write_text

_METHOD_NOTE = (
    f"Ours are mean ± deviation over seeds. Each {CONFIDENCE:.0%} bootstrap interval is of a difference between "
    "interquartile means, or with × of a ratio, for each pair that the claim compares. A gain holds if its interval "
    "lies above none. Otherwise it does not hold if the interval lies below the margin for no difference. At a "
    "ceiling, the baseline leaves less room than that margin. Fewer than three seeds cannot tell. The worlds and "
    "budgets are ours, and an update of ours is not one of theirs, so compare orders and ratios."
)
_MIXED_MODES_NOTE = " (this study's runs did not train in the same mode)"
_QUICK_NOTE = "This is a trial, with one seed and a quarter of each budget."


def write_page(
    paper: Paper, trials: Sequence[Trial], sweep_directory: Path, output_directory: Path, quick: bool
) -> Table:
    """Write the report to `output_directory`, and return the table of verdicts."""
    pages.claim_output_directory(
        output_directory, *(f"{name}[._]*" for name in ("verdicts", "runs", *(study.name for study in paper.studies)))
    )
    verdicts, parts = [["study", "claim", "the paper", "ours", "interval", "verdict"]], []
    all_runs: Groups = {}
    for study in paper.select_studies(quick):
        results = load_study_results(study, trials, sweep_directory)
        study_data = results.study_data
        mode_notes = describe_mixed_modes(get_summaries(dict(study_data.runs)))
        for claim in study.claims:
            estimate, *verdict = claim.hypothesis_test(study_data)
            verdicts.append(
                [study.title, claim.text, claim.published, estimate + _MIXED_MODES_NOTE * bool(mode_notes), *verdict]
            )
        parts += [pages.render_heading(study.title), *map(pages.render_paragraph, mode_notes)]
        for name, figure in _plot_figures(study, study_data):
            parts.append(pages.render_picture(save_figure(figure, output_directory, name), study.title))
        table = study.build_table(study_data) if study.build_table else _build_comparison_table(study, results)
        save_table(table, output_directory, study.name)
        parts.append(pages.render_table(table))
        all_runs |= {study.arms[label]: arm_runs for label, arm_runs in study_data.runs.items()}
    save_table(verdicts, output_directory, "verdicts")
    save_table(build_runs_table(all_runs), output_directory, "runs")
    introduction = [
        *map(pages.render_paragraph, [*[_QUICK_NOTE] * quick, _METHOD_NOTE, SRR_AND_SEI]),
        pages.render_table(verdicts),
    ]
    write_text(output_directory / "index.html", pages.render_page(paper.title, [*introduction, *parts]))
    return verdicts


def _plot_figures(study: Study, study_data: StudyData) -> Iterator[tuple[str, Figure]]:
    finished_runs = {label: runs for label, runs in study_data.runs.items() if runs}
    if study.plot_figure and (figure := study.plot_figure(study_data)):
        yield study.name, figure
    if finished_runs and not study.build_table:
        yield study.name, plot_curves(finished_runs, "steps")
        if study.second_curve:
            yield f"{study.name}_2", plot_curves(finished_runs, "steps", *study.second_curve)


def _build_comparison_table(study: Study, results: StudyResults) -> Table:
    finished_runs = {label: runs for label, runs in results.study_data.runs.items() if runs}
    header, values_by_arm = [], {}
    if finished_runs:
        baseline = study.baseline if study.baseline in finished_runs else None
        scores_table = build_scores_table(finished_runs, "steps")
        efficiency_header, *efficiency_rows = build_efficiency_table(
            finished_runs, "steps", [study.threshold], baseline
        )
        header = [*scores_table[0][2:], f"steps to {100 * study.threshold:g}%", *efficiency_header[3:]]
        values_by_arm = {
            row[0]: row[2:] + efficiency_row[2:]
            for row, efficiency_row in zip(scores_table[1:], efficiency_rows[-len(finished_runs) :], strict=True)
        }
    table = [["", "seeds", *header, *(f"the paper's {title}" for title in study.published)]]
    for index, label in enumerate(study.arms):
        published_values = (column[index] for column in study.published.values())
        table.append(
            [label, results.seed_counts[label], *values_by_arm.get(label, [""] * len(header)), *published_values]
        )
    return table
