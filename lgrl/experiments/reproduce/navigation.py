"""The navigation studies and claims of Kim et al. (2021)."""

from collections.abc import Sequence

import numpy as np

from lgrl.experiments.report.groups import RunRecord
from lgrl.experiments.report.summary_tables import format_mean_std
from lgrl.experiments.reproduce.hypothesis_tests import (
    Metric,
    StudyData,
    check_superiority,
    make_auc_metric,
    make_run_metric,
    make_steps_metric,
    make_success_metric,
)
from lgrl.experiments.reproduce.studies import Claim, Measurement, Paper, Study
from lgrl.tables import Rows

PROPOSED_METHODS, PLAIN_ARMS = ("GACE", "GDAN"), ("plain",)
UNSEEN_TEXTURES = "unseen textures"
_BASELINES = ("VAE", "RAD")
_BEST_BASELINE_SUCCESS = 0.5655  # in the paper
_FROZEN_ARMS = {"frozen early": "frozen/50000", "frozen later": "frozen/100000"}
_REGIONS = ("goal", "other targets", "background")


def build_arms(group: str, methods: Sequence[str]) -> dict[str, str]:
    return {"plain": f"{group}/none"} | {method: f"{group}/{method.lower()}" for method in methods}


def _compute_accuracy_gain(run: RunRecord) -> float | None:
    """Return the mean accuracy of the last five validations minus that of the first one fully after `freeze_at`."""
    steps, accuracy = run.get_curve("env_steps", "gace/accuracy")
    frozen_accuracy = accuracy[1:][steps[:-1] >= run.config["methods"]["gace"]["freeze_at"]]
    return float(100 * (frozen_accuracy[-5:].mean() - frozen_accuracy[0])) if len(frozen_accuracy) else None


def _measure_saliency(study_data: StudyData) -> Rows:
    """Measure the selected action's gradient by region, on shared frames that contain the goal and another target."""
    from lgrl.analysis.saliency.attribution import (
        AttributionTarget,
        compute_attribution_magnitude,
        compute_attributions,
    )
    from lgrl.analysis.saliency.recording import get_shared_goals, record_episodes, replay_episodes
    from lgrl.analysis.saliency.shares import compute_region_shares
    from lgrl.training.loading import open_run

    records = {f"{arm},{run.config['seed']}": run for arm, runs in study_data.runs.items() for run in runs}
    runs = {name: open_run(record.path) for name, record in records.items()}
    rows: list[list[object]] = [["method", "seed", *_REGIONS]]
    if runs:
        footage = record_episodes(list(runs.values()), get_shared_goals(runs), episodes=200)
        for name, run in runs.items():
            saliency_maps = compute_attribution_magnitude(
                compute_attributions(AttributionTarget(run.agent, "action"), replay_episodes(run, footage), "gradient")
            )
            attribution_by_region = {
                share.region: share.attribution.mean
                for share in compute_region_shares(footage, saliency_maps)
                if share.frames != "all"
            }
            rows.append([*name.split(","), *(round(100 * attribution_by_region[region], 2) for region in _REGIONS)])
    return rows


def _make_attribution_metric(weights: Sequence[float]) -> Metric:
    """Return the weighted sum of the regions' attribution shares. Targets total about 20%, so the margin is smaller."""

    def get_values(study_data: StudyData, arm: str) -> list[float]:
        arm_rows = [row for row in study_data.measurement_rows if row["method"] == arm]
        return [float(np.dot(weights, [float(row[region]) for region in _REGIONS])) for row in arm_rows]

    return Metric(get_values, margin=2)


def _build_saliency_table(study_data: StudyData) -> list[list[str]]:
    metrics = [_make_attribution_metric(weights) for weights in np.eye(len(_REGIONS)).tolist()]
    rows = [
        [arm, *(format_mean_std(metric.get_defined_values(study_data, arm), ".1f") for metric in metrics)]
        for arm in study_data.runs
    ]
    return [["% of the attribution", *_REGIONS], *rows]


def build_variant_study(name: str, title: str, threshold: float) -> Study:
    """Return a study that retests the main claims with settings closer to the paper's."""
    claims = [
        Claim(
            "GACE and GDAN end above plain (success %)",
            "as above",
            check_superiority(make_success_metric(), PROPOSED_METHODS, PLAIN_ARMS),
        ),
        Claim(
            "They learn faster than plain (area %)",
            "as above",
            check_superiority(make_auc_metric(), PROPOSED_METHODS, PLAIN_ARMS),
        ),
    ]
    return Study(name, title, build_arms(name, PROPOSED_METHODS), claims, threshold, baseline="plain")


def _build_task_study(task: str, has_unseen_textures: bool) -> Study:
    metrics = {"learn faster than plain (area %)": make_auc_metric()}
    metrics |= (
        {"beat plain on unseen textures (success %)": make_success_metric(UNSEEN_TEXTURES)}
        if has_unseen_textures
        else {}
    )
    claims = [
        Claim(f"GACE and GDAN {text}", "curves", check_superiority(metric, PROPOSED_METHODS, PLAIN_ARMS))
        for text, metric in metrics.items()
    ]
    return Study(task, task.upper(), build_arms(task, PROPOSED_METHODS), claims, baseline="plain")


def _build_visnav_study(level: str) -> Study:
    name, published = f"maps_{level}", "95.0, 95.6; 56.6" if level == "v1" else "curves"
    claims = [
        Claim(
            "GACE and GDAN end above plain (success %)",
            published,
            check_superiority(make_success_metric(), PROPOSED_METHODS, PLAIN_ARMS),
        ),
        Claim(
            "They learn faster than plain (area %)",
            "curves",
            check_superiority(make_auc_metric(), PROPOSED_METHODS, PLAIN_ARMS),
        ),
    ]
    if level in ("v2", "v4"):
        unseen_test = check_superiority(make_success_metric(UNSEEN_TEXTURES), PROPOSED_METHODS, PLAIN_ARMS)
        claims.append(Claim("They beat plain on unseen textures (success %)", "curves", unseen_test))
    title = f"The authors' {level.upper()}, PPO"
    return Study(
        name,
        title,
        build_arms(name, PROPOSED_METHODS),
        claims,
        _BEST_BASELINE_SUCCESS,
        baseline="plain",
        needs_maps=True,
    )


_VISNAV_STUDIES = [_build_visnav_study(level) for level in ("v1", "v2", "v3", "v4")]
_SUCCESS_METRIC, _STEPS_METRIC = make_success_metric(), make_steps_metric(_BEST_BASELINE_SUCCESS)

NAVIGATION = Paper(
    "navigation",
    "GACE and GDAN in navigation (Kim et al., 2021)",
    quick_studies=("a2c", "ppo"),
    seconds_per_run={"a2c": 160, "ppo": 200, "frozen": 170, "authors": 560, "v2": 580, "v3": 290, "v4": 860}
    | {"maps_v1": 500, "maps_v2": 900, "maps_v3": 900, "maps_v4": 900},
    studies=[
        *_VISNAV_STUDIES,
        Study(
            "a2c",
            "Table 1: V1, A2C",
            build_arms("a2c", (*_BASELINES, *PROPOSED_METHODS)),
            [
                Claim(
                    "GACE and GDAN end above plain (success %)",
                    "95.0, 95.6; 56.6",
                    check_superiority(_SUCCESS_METRIC, PROPOSED_METHODS, PLAIN_ARMS),
                ),
                Claim(
                    "They end above VAE and RAD (success %)",
                    "67.9, 82.1",
                    check_superiority(_SUCCESS_METRIC, PROPOSED_METHODS, _BASELINES),
                ),
                Claim(
                    "They reach 56.55% before plain (steps)",
                    "×0.08, ×0.06",
                    check_superiority(_STEPS_METRIC, PROPOSED_METHODS, PLAIN_ARMS),
                ),
                Claim(
                    "They reach it before VAE and RAD (steps)",
                    "×0.14 to 0.23",
                    check_superiority(_STEPS_METRIC, PROPOSED_METHODS, _BASELINES),
                ),
                Claim(
                    "GDAN reaches it before GACE (steps)", "×0.68", check_superiority(_STEPS_METRIC, ["GDAN"], ["GACE"])
                ),
                Claim(
                    "VAE reaches it before plain (steps)",
                    "×0.41",
                    check_superiority(_STEPS_METRIC, ["VAE"], PLAIN_ARMS),
                ),
                Claim(
                    "RAD reaches it before plain (steps)",
                    "×0.35",
                    check_superiority(_STEPS_METRIC, ["RAD"], PLAIN_ARMS),
                ),
            ],
            threshold=_BEST_BASELINE_SUCCESS,
            baseline="plain",
            published={
                "success %": ("56.55 ± 13.8", "67.89 ± 3.5", "82.14 ± 2.3", "94.97 ± 0.7", "95.6 ± 0.64"),
                "updates": ("2,000,000", "810,086", "703,574", "163,602", "110,930"),
                "SRR %": ("100", "40.50", "35.18", "8.18", "5.55"),
            },
        ),
        Study(
            "ppo",
            "V1, PPO",
            build_arms("ppo", PROPOSED_METHODS),
            [
                Claim(
                    "GACE and GDAN reach 90% before plain (steps)",
                    "not tried",
                    check_superiority(make_steps_metric(0.9), PROPOSED_METHODS, PLAIN_ARMS),
                )
            ],
            baseline="plain",
        ),
        Study(
            "frozen",
            "Frozen discriminator",
            {"plain": "a2c/none"} | _FROZEN_ARMS | {"never frozen": "a2c/gace"},
            [
                Claim(
                    "Its accuracy still rises (points gained)",
                    "curves",
                    check_superiority(make_run_metric(_compute_accuracy_gain), list(_FROZEN_ARMS), ()),
                ),
                Claim(
                    "Both still learn faster than plain (area %)",
                    "curves",
                    check_superiority(make_auc_metric(), list(_FROZEN_ARMS), PLAIN_ARMS),
                ),
            ],
            threshold=_BEST_BASELINE_SUCCESS,
            baseline="plain",
            second_curve=("gace/accuracy", "accuracy on new goal states"),
        ),
        Study(
            "saliency",
            "Saliency",
            build_arms("a2c", PROPOSED_METHODS),
            [
                Claim(
                    "GACE looks more at targets than plain (% of attribution)",
                    "pictures",
                    check_superiority(_make_attribution_metric((1, 1, 0)), ["GACE"], PLAIN_ARMS),
                ),
                Claim(
                    "GDAN singles out the goal more than GACE (its % less other targets')",
                    "pictures",
                    check_superiority(_make_attribution_metric((1, -1, 0)), ["GDAN"], ["GACE"]),
                ),
            ],
            measurement=Measurement("saliency.csv", _measure_saliency),
            build_table=_build_saliency_table,
        ),
        build_variant_study("authors", "V1, A2C with the paper's network and returns", _BEST_BASELINE_SUCCESS),
        _build_task_study("v2", has_unseen_textures=True),
        _build_task_study("v3", has_unseen_textures=False),
        _build_task_study("v4", has_unseen_textures=True),
    ],
)
