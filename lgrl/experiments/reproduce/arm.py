"""The arm studies and claims of Kim et al. (2021)."""

from lgrl.experiments.reproduce.hypothesis_tests import check_superiority, make_steps_metric, make_success_metric
from lgrl.experiments.reproduce.navigation import (
    PLAIN_ARMS,
    PROPOSED_METHODS,
    UNSEEN_TEXTURES,
    build_arms,
    build_variant_study,
)
from lgrl.experiments.reproduce.studies import Claim, Paper, Study

_BASELINES = ("AE", "CURL")
_METHODS = (*_BASELINES, *PROPOSED_METHODS)
_BEST_BASELINE_SUCCESS = 0.631  # in the paper
_STEPS_METRIC = make_steps_metric(_BEST_BASELINE_SUCCESS)
_TABLE_2 = {
    "r1": ("63.1 ± 6.9", "67.2 ± 5.0", "67.9 ± 7.3", "84.7 ± 10.0", "89.3 ± 4.2"),
    "r2": ("60.5 ± 5.7", "72.8 ± 5.9", "74.5 ± 9.2", "75.0 ± 8.9", "78.2 ± 8.7"),
    "r2 unseen": ("53.4 ± 6.9", "59.4 ± 5.5", "36.6 ± 3.4", "63.0 ± 9.0", "73.3 ± 5.8"),
    "r3": ("61.7 ± 5.4", "62.3 ± 5.1", "64.7 ± 4.0", "79.3 ± 8.9", "79.6 ± 8.4"),
}


def _build_final_success_claims(column: str) -> list[Claim]:
    plain, ae, curl, gace, gdan = (cell.split()[0] for cell in _TABLE_2[column])
    condition_suffix, metric = (
        (f" on {UNSEEN_TEXTURES}", make_success_metric(UNSEEN_TEXTURES))
        if "unseen" in column
        else ("", make_success_metric())
    )
    return [
        Claim(
            f"GACE and GDAN end above plain{condition_suffix} (success %)",
            f"{gace}, {gdan}; {plain}",
            check_superiority(metric, PROPOSED_METHODS, PLAIN_ARMS),
        ),
        Claim(
            f"They end above AE and CURL{condition_suffix} (success %)",
            f"{ae}, {curl}",
            check_superiority(metric, PROPOSED_METHODS, _BASELINES),
        ),
    ]


ARM = Paper(
    "arm",
    "GACE and GDAN with an arm (Kim et al., 2021)",
    quick_studies=("r1",),
    seconds_per_run={"r1": 83, "sparse": 83, "r2": 95, "r3": 290},
    studies=[
        Study(
            "r1",
            "Tables 2 and 3: R1",
            build_arms("r1", _METHODS),
            [
                *_build_final_success_claims("r1"),
                Claim(
                    "They reach 63.1% before plain (steps)",
                    "×0.17, ×0.20",
                    check_superiority(_STEPS_METRIC, PROPOSED_METHODS, PLAIN_ARMS),
                ),
                Claim(
                    "They reach it before AE and CURL (steps)",
                    "×0.23 to 0.44",
                    check_superiority(_STEPS_METRIC, PROPOSED_METHODS, _BASELINES),
                ),
                Claim(
                    "AE reaches it before plain (steps)", "×0.73", check_superiority(_STEPS_METRIC, ["AE"], PLAIN_ARMS)
                ),
                Claim(
                    "CURL reaches it before plain (steps)",
                    "×0.45",
                    check_superiority(_STEPS_METRIC, ["CURL"], PLAIN_ARMS),
                ),
            ],
            threshold=_BEST_BASELINE_SUCCESS,
            baseline="plain",
            published={
                "success %": _TABLE_2["r1"],
                "updates": ("314,797", "230,339", "142,480", "53,774", "63,140"),
                "SRR %": ("100", "73.17", "45.26", "17.08", "20.06"),
            },
        ),
        build_variant_study("sparse", "R1 with a sparse reward", _BEST_BASELINE_SUCCESS),
        Study(
            "r2",
            "Table 2: R2",
            build_arms("r2", _METHODS),
            [_build_final_success_claims("r2")[0], *_build_final_success_claims("r2 unseen")],
            threshold=_BEST_BASELINE_SUCCESS,
            baseline="plain",
            published={"success %": _TABLE_2["r2"], "unseen %": _TABLE_2["r2 unseen"]},
        ),
        Study(
            "r3",
            "Table 2: R3",
            build_arms("r3", _METHODS),
            _build_final_success_claims("r3"),
            threshold=_BEST_BASELINE_SUCCESS,
            baseline="plain",
            published={"success %": _TABLE_2["r3"]},
        ),
    ],
)
