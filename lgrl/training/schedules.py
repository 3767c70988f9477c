"""Derives the lengths of a run's schedules from its budget."""

from collections.abc import Collection

from lgrl.config import DEFAULT_STEPS, Config, get_setting, iterate_components
from lgrl.training.build import get_component_class


def list_schedule_keys(config: Config) -> list[str]:
    return [
        f"{key}.{name}"
        for key, block in iterate_components(config)
        for name in getattr(get_component_class(key, block), "schedule_settings", ())
    ]


def derive_schedules(config: Config, presets: Config, explicit_keys: Collection[str]) -> dict[str, int]:
    """Returns the environment steps, by dotted key, of each schedule in `config` that is not in `explicit_keys`.

    Each keeps the fraction of the budget that it has in `presets`, which are the merged presets alone. Their entry
    `fixed_schedules` lists keys that are not scaled. A learning-rate decay that no preset sets spans the whole budget.
    """
    budget, preset_budget = config["steps"], presets.get("steps", DEFAULT_STEPS)
    schedules = {}
    for key in list_schedule_keys(config):
        if key in explicit_keys or key in presets.get("fixed_schedules", ()) or not (steps := get_setting(config, key)):
            continue
        spans_budget = key == "model.decay_steps" and get_setting(presets, key) is None
        schedules[key] = budget if spans_budget else max(round(steps * budget / preset_budget), 1)
    return schedules
