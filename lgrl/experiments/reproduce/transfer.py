"""The studies and claims of Hutsebaut-Buysse et al. (2020)."""

from functools import partial
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from lgrl.envs.navigation.scene_file import load_scene
from lgrl.experiments.reproduce.hypothesis_tests import (
    FAILS,
    HOLDS,
    NOT_RUN,
    StudyData,
    TestResult,
    check_equivalence,
    check_rank_correlation,
    check_superiority,
    make_auc_metric,
    make_steps_metric,
)
from lgrl.experiments.reproduce.studies import Claim, Measurement, Paper, Study
from lgrl.goals import SentenceEncoder, VectorsEncoder
from lgrl.goals.similarity import compute_cosines
from lgrl.tables import Rows

KNOWN_GOALS = ("shower", "toilet", "bed", "toaster")
FIGURE_6 = {
    "bathtub": (0.76, 0.69, 0.50, 0.38),
    "wardrobe": (0.43, 0.37, 0.39, 0.25),
    "nightstand": (0.40, 0.41, 0.53, 0.31),
    "stove": (0.43, 0.44, 0.42, 0.61),
    "table": (0.39, 0.36, 0.44, 0.25),
    "microwave": (0.40, 0.37, 0.33, 0.67),
}
_ENCODERS = {"spaCy": VectorsEncoder, "MiniLM": SentenceEncoder}  # the built-in vectors are spaCy's
_PAIR_ARMS = {
    f"{goal} as {known_goal}": f"pairs/{goal}/{known_goal}" for goal, known_goal in product(FIGURE_6, KNOWN_GOALS)
}


def _measure_cosines(_: StudyData) -> Rows:
    rows = [["model", "goal", *KNOWN_GOALS]]
    for model, encoder in _ENCODERS.items():
        table = compute_cosines(encoder(), list(FIGURE_6), KNOWN_GOALS).round(4).tolist()
        rows += [[model, goal, *row] for goal, row in zip(FIGURE_6, table, strict=True)]
    return rows


def _get_cosines(study_data: StudyData, model: str) -> np.ndarray:
    """Return the cosine similarities by `model`, with shape [goal, known goal]."""
    return np.array(
        [
            [float(row[known_goal]) for known_goal in KNOWN_GOALS]
            for row in study_data.measurement_rows
            if row["model"] == model
        ]
    )


def _compute_same_room_mask() -> np.ndarray:
    """Return whether two goals are in the same room, with shape [goal, known goal]."""
    scene = load_scene("apartment")

    def find_room(goal: str) -> str:
        x, z = scene.objects[goal].at or (0, 0)
        return next(
            name for name, room in scene.rooms.items() if room.x[0] < x < room.x[1] and room.z[0] < z < room.z[1]
        )

    return np.array([[find_room(goal) == find_room(known_goal) for known_goal in KNOWN_GOALS] for goal in FIGURE_6])


def _check_nearest_goal_room(model: str, study_data: StudyData) -> TestResult:
    if not study_data.measurement_rows:
        return NOT_RUN
    is_same_room = _compute_same_room_mask()[range(len(FIGURE_6)), _get_cosines(study_data, model).argmax(axis=1)]
    return TestResult(f"{is_same_room.sum()} of {len(is_same_room)}", "", HOLDS if is_same_room.mean() > 0.5 else FAILS)


def _build_cosine_table(study_data: StudyData) -> list[list[str]]:
    tables = {"the paper": np.array(list(FIGURE_6.values()))} | {
        model: _get_cosines(study_data, model) for model in _ENCODERS
    }
    tables = {name: table for name, table in tables.items() if len(table)}
    rows = [[f"cosine: {' / '.join(tables)}", *KNOWN_GOALS]]
    for goal, row in zip(FIGURE_6, np.stack(list(tables.values()), axis=-1), strict=True):
        rows.append([goal, *(" / ".join(f"{value:.2f}" for value in cell) for cell in row)])
    return rows


def _compute_mean_aucs(study_data: StudyData) -> np.ndarray:
    """Return the mean AUC over seeds, with shape [goal, known goal]. Pairs without a run are NaN."""
    return np.reshape(
        [np.mean(make_auc_metric().get_defined_values(study_data, pair) or np.nan) for pair in _PAIR_ARMS],
        (len(FIGURE_6), len(KNOWN_GOALS)),
    )


def _check_similarity_correlation(model: str, study_data: StudyData) -> TestResult:
    if not (seed_count := min(map(len, study_data.runs.values()))) or not study_data.measurement_rows:
        return NOT_RUN
    return check_rank_correlation(
        _get_cosines(study_data, model).ravel().tolist(), _compute_mean_aucs(study_data).ravel().tolist(), seed_count
    )


def _build_pair_table(study_data: StudyData) -> list[list[str]]:
    cells = [
        " / ".join(f"{value:.0f}" for value in make_auc_metric().get_defined_values(study_data, pair)) or "not run"
        for pair in _PAIR_ARMS
    ]
    rows = np.reshape(cells, (len(FIGURE_6), len(KNOWN_GOALS))).tolist()
    header = ["area %, seed by seed", *(f"as {known_goal}" for known_goal in KNOWN_GOALS)]
    return [header, *([goal, *row] for goal, row in zip(FIGURE_6, rows, strict=True))]


def _plot_pair_figure(study_data: StudyData) -> Figure | None:
    if not (study_data.measurement_rows and any(study_data.runs.values())):
        return None
    figure, same_room_mask, areas = (
        Figure(figsize=(9, 4), layout="constrained"),
        _compute_same_room_mask(),
        _compute_mean_aucs(study_data),
    )
    for axes, model in zip(figure.subplots(1, 2, sharey=True), _ENCODERS, strict=True):
        for label, marker, mask in (("same room", "o", same_room_mask), ("another room", "x", ~same_room_mask)):
            axes.plot(_get_cosines(study_data, model)[mask], areas[mask], marker, label=label)
        axes.set(xlabel=f"cosine, by {model}", ylim=(-3, 103))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("area under the validation curve, %")
    figure.axes[0].legend()
    return figure


_COSINE_MEASUREMENT = Measurement("cosines.csv", _measure_cosines)
_GOAL_SETS = {"1 goal": "shower", "2 goals": "shower+bed", "4 goals": "+".join(KNOWN_GOALS), "10 goals": "none"}

TRANSFER = Paper(
    "transfer",
    "Transfer by word meaning (Hutsebaut-Buysse et al., 2020)",
    quick_studies=("cosines", "rule"),
    seconds_per_run={"prior": 105, "scratch": 35, "rule": 42, "encoder": 84, "size": 44, "pairs": 22},
    studies=[
        Study(
            "cosines",
            "Figure 6",
            {},
            [
                Claim(
                    f"The nearest word by {model} is mostly in the same room",
                    "4 of 6" if model == "spaCy" else "not tried",
                    partial(_check_nearest_goal_room, model),
                )
                for model in _ENCODERS
            ],
            measurement=_COSINE_MEASUREMENT,
            build_table=_build_cosine_table,
        ),
        Study(
            "rule",
            "Figure 7",
            {"no prior": "scratch"} | {known_goal: f"rule/{known_goal}" for known_goal in KNOWN_GOALS},
            [
                Claim(
                    "Following shower beats no prior (area %)",
                    "curves",
                    check_superiority(make_auc_metric(), ["shower"], ["no prior"]),
                ),
                Claim(
                    "Toilet is as good a prior as shower (area %)",
                    "curves",
                    check_equivalence(make_auc_metric(), "toilet", "shower"),
                ),
                Claim(
                    "Bed and toaster are worse than no prior (area %)",
                    "curves",
                    check_superiority(make_auc_metric(), ["no prior"], ["bed", "toaster"]),
                ),
            ],
            threshold=0.95,
            baseline="no prior",
        ),
        Study(
            "encoders",
            "Figure 4",
            {"one-hot": "encoder/onehot", "spaCy": "prior", "MiniLM": "encoder/sentence"},
            [
                Claim(
                    f"{model} vectors learn four goals as fast as one-hot (area %)",
                    "curves" if model == "spaCy" else "not tried",
                    check_equivalence(make_auc_metric(), model, "one-hot"),
                )
                for model in _ENCODERS
            ],
            baseline="one-hot",
        ),
        Study(
            "sizes",
            "Figure 5",
            {label: f"size/{goals}" for label, goals in _GOAL_SETS.items()},
            [
                Claim(
                    f"{larger_set} are learned more slowly than {smaller_set} (steps to 90%)",
                    "curves",
                    check_superiority(make_steps_metric(0.9), [smaller_set], [larger_set]),
                )
                for smaller_set, larger_set in (("1 goal", "4 goals"), ("4 goals", "10 goals"))
            ],
            baseline="1 goal",
        ),
        Study(
            "pairs",
            "All 24 pairs",
            _PAIR_ARMS,
            [
                Claim(
                    f"The cosine by {model} predicts transfer from the prior's weights (rank correlation with area)",
                    "its premise",
                    partial(_check_similarity_correlation, model),
                )
                for model in _ENCODERS
            ],
            measurement=_COSINE_MEASUREMENT,
            plot_figure=_plot_pair_figure,
            build_table=_build_pair_table,
        ),
    ],
)
