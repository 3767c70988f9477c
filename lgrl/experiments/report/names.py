"""Names groups of runs by the settings in which they differ."""

from collections.abc import Sequence

from lgrl.experiments.report.settings import PRESET_KEYS, UNSET, Settings, get_component, is_network_part, list_keys

_MAX_EXTRA_KEYS = 3
_SCHEDULE_KEYS = ("model.decay_steps", "model.epsilon_steps", "methods.imitation.decay_steps")  # scale with `steps`


def find_identifying_keys(settings: Settings, all_settings: Sequence[Settings]) -> list[str]:
    """Return the keys, selected greedily, that distinguish `settings` from the rest of `all_settings`."""
    keys, candidates = [], list(all_settings)
    for key in list_keys(all_settings):
        if len(matches := [other for other in candidates if other.get(key) == settings.get(key)]) < len(candidates):
            keys.append(key)
            candidates = matches
    return keys


def format_settings(settings: Settings, keys: Sequence[str]) -> list[str]:
    """A network part is listed only for the groups that replace it."""
    return [
        settings.get(key, UNSET) if key in PRESET_KEYS else f"{key}={settings.get(key, UNSET)}"
        for key in keys
        if key in settings or not is_network_part(key)
    ]


def build_short_name(settings: Settings, all_settings: Sequence[Settings]) -> str:
    return ", ".join(format_settings(settings, find_identifying_keys(settings, all_settings))) or settings["methods"]


def build_full_name(settings: Settings, all_settings: Sequence[Settings]) -> str:
    """Return the short name plus the other differing settings, so that confounding settings are visible."""
    comparable_settings = [
        other for other in all_settings if all(other.get(key) == settings.get(key) for key in ("task", "model"))
    ]
    reference = next(
        (candidate for candidate in comparable_settings if candidate["methods"] == "plain"), comparable_settings[0]
    )

    def is_different(key: str) -> bool:
        if is_network_part(key):
            return key in settings and any(other.get(key) != settings[key] for other in all_settings)
        if key in _SCHEDULE_KEYS and settings.get("steps") != reference.get("steps"):
            return False
        if key not in settings or key not in reference:  # of another component, or of another version of lgrl
            return False
        return settings[key] != reference[key] and get_component(key, settings) == get_component(key, reference)

    identifying_keys = find_identifying_keys(settings, all_settings)
    extra_keys = [key for key in list_keys(all_settings) if key not in identifying_keys and is_different(key)]
    parts = [build_short_name(settings, all_settings), *format_settings(settings, extra_keys[:_MAX_EXTRA_KEYS])]
    if len(extra_keys) > _MAX_EXTRA_KEYS:
        parts.append(f"and {len(extra_keys) - _MAX_EXTRA_KEYS} more")
    return ", ".join(parts)
