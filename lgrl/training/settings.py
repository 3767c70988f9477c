"""The LightningCLI behind fit, validate, test and predict.

LightningCLI cannot stack presets, so it receives one merged config whose classes are fixed. It then checks types, fills
in defaults, applies flags and builds the Trainer.
"""

import argparse
import json
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from jsonargparse import Namespace
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.plugins.environments import ClusterEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from lgrl.config import COMPONENTS, DEFAULT_STEPS, Config, iterate_components, merge_configs, nest_value, split_names
from lgrl.envs.navigation import Backend
from lgrl.envs.phrasings import make_stored_phrasings
from lgrl.errors import UserError, make_unknown_name_error, require_fraction, require_positive
from lgrl.training.build import KINDS, get_component_class
from lgrl.training.ranks import count_ranks, get_cluster_environment
from lgrl.training.text_settings import extract_string_settings, find_string_hints

TRAINER_DEFAULTS = {
    "accelerator": "cpu",
    "devices": 1,
    "max_epochs": -1,  # the budget is in environment steps
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "log_every_n_steps": 1,
}
_UNPARSED = ("format", "goals", "prior", "phrasings")  # users' text, which jsonargparse would read as YAML
_COMPONENT = rf"(?:{'|'.join(COMPONENTS)}|methods\.[^.=]+)"


class _ArgumentParser(LightningArgumentParser):
    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        # Omit the errors that jsonargparse appends for each member of a union.
        lines = [line.strip() for line in message.splitlines()]
        value_lines = [line for line in lines[2:] if line.startswith("Given value:")]
        raise UserError(" ".join(lines[:2] + value_lines[:1]).replace("Parser key", "Setting")) from ex


class RunCLI(LightningCLI):
    """Parses only. `settings` is the complete config, and `make_trainer` builds the Trainer that it describes."""

    def __init__(
        self, config: Config, flags: Sequence[str] = (), command_parser: argparse.ArgumentParser | None = None
    ) -> None:
        """`command_parser` has the command's other options, for its help."""
        _silence_lightning()
        self._command_parser = command_parser or argparse.ArgumentParser("lgrl", add_help=False)
        self._merged, self._flags = _apply_class_flags(config, flags)
        super().__init__(
            run=False,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,  # it would import classes that a checkpoint names
        )

    def init_parser(self, **_: Any) -> LightningArgumentParser:
        parser = _ArgumentParser(
            prog=self._command_parser.prog,
            usage="%(prog)s [options]",
            description=self._command_parser.description or "",
        )
        for action in self._command_parser._actions:
            parser.add_argument(
                *action.option_strings,
                dest=f"own_{action.dest}",
                help=action.help,
                **({"action": "store_true"} if action.nargs == 0 else {"metavar": action.metavar}),
            )
        return parser

    def add_default_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--seed", "--seed_everything", type=int, default=0, help="Fixes weights and episodes.")
        parser.add_argument("--steps", type=int, default=DEFAULT_STEPS, help="The budget, in environment steps.")
        parser.add_argument("--until", type=float | None, help="Stop at this validation success, such as 0.95.")
        parser.add_argument("--backend", type=Backend, default="batched", help="The simulator.")

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        for key, block in iterate_components(self._merged):
            dependencies = KINDS[key.partition(".")[0]][1]
            parser.add_class_arguments(get_component_class(key, block), key, skip={*dependencies}, instantiate=False)
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{name}": value for name, value in TRAINER_DEFAULTS.items()})

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        # Groups are left out: they would pass any key that is under them.
        known_keys = [
            action.dest for action in parser._actions if not re.fullmatch(f"{_COMPONENT}|trainer", action.dest)
        ]
        file_settings = dict(
            _list_leaves({key: value for key, value in self._merged.items() if key not in _UNPARSED}, known_keys)
        )
        self.flagged_keys = [re.split("[=+]", flag[2:])[0] for flag in self._flags if flag.startswith("--")]
        for key in [*file_settings, *self.flagged_keys]:
            if key != "seed_everything" and not any(f"{key}.".startswith(f"{dest}.") for dest in known_keys):
                raise make_unknown_name_error("setting", key, [dest.removeprefix("own_") for dest in known_keys])
        hints = find_string_hints(action for action in parser._actions if re.match(rf"{_COMPONENT}\.", action.dest))
        self._texts, flags = extract_string_settings(hints, file_settings, self._flags)
        # jsonargparse lets a file leave any setting empty, but checks a flag that does.
        null_flags = [f"--{key}=null" for key, value in file_settings.items() if value is None]
        namespace = parser.parse_object(file_settings, defaults=False)
        self.config = parser.parse_args([*null_flags, *map(_expand_exponent, flags)], namespace=namespace)
        self.settings = self._dump_settings(parser)
        _validate_settings(self.settings)
        self.config.seed_everything = False  # training seeds the generators, and parsing must not
        self._cluster, self.rank = get_cluster_environment(self.settings["trainer"])

    def _dump_settings(self, parser: LightningArgumentParser) -> Config:
        """Return every setting as plain data, omitting Trainer settings that equal Lightning's defaults."""
        parsed, defaults = (
            json.loads(parser.dump(config, format="json", skip_unset=False, skip_validation=True))
            for config in (self.config, parser.get_defaults())
        )
        self.defaults = defaults
        prior, phrasings = self._merged.get("prior"), self._merged.get("phrasings")
        settings = {key: parsed[key] for key in ("seed", "steps", "until", "backend")}
        settings |= {"goals": _parse_goals(self._merged.get("goals")), "prior": prior and str(prior)}
        for key, block in iterate_components(self._merged):
            values = parsed
            for part in key.split("."):
                values = values.get(part, {})
            text_values = {name: text for name in values if (text := self._texts.get(f"{key}.{name}", ...)) is not ...}
            settings = merge_configs(
                settings, nest_value(key, {"class_path": block["class_path"]} | values | text_values)
            )
        settings["task"] = get_component_class("task", settings["task"]).make_stored_settings(settings["task"])
        changed = {name: value for name, value in parsed["trainer"].items() if value != defaults["trainer"][name]}
        return settings | {
            "methods": settings.get("methods", {}),
            "trainer": TRAINER_DEFAULTS | changed,
            "phrasings": None if phrasings is None else make_stored_phrasings(phrasings),
        }

    def instantiate_classes(self) -> None:
        self.config_init = self.parser.instantiate(Namespace(trainer=self.config.trainer))

    def make_trainer(self, *callbacks: Any, **defaults: Any) -> Trainer:
        """Instantiate the Trainer. `defaults` apply to settings that the user left unset."""
        trainer_settings = self.config_init.trainer
        self.trainer_defaults = {"callbacks": list(callbacks)}
        options = {name: value for name, value in defaults.items() if trainer_settings[name] is None}
        plugins = (
            trainer_settings.plugins
            if isinstance(trainer_settings.plugins, list)
            else [trainer_settings.plugins] * bool(trainer_settings.plugins)
        )
        if self.settings["backend"] == "cuda":
            from lgrl.envs.navigation.cuda import kernels

            if trainer_settings.devices not in (1, "1") or trainer_settings.num_nodes != 1:
                raise UserError(
                    "The backend cuda uses one GPU, so trainer.devices must be 1. Set CUDA_VISIBLE_DEVICES."
                )
            options["accelerator"] = kernels.get_device().type
        if self._cluster and not any(isinstance(plugin, ClusterEnvironment) for plugin in plugins):
            options["plugins"] = [*plugins, self._cluster]
        if trainer_settings.strategy == "auto" and count_ranks(self.settings["trainer"]) > 1:
            options["strategy"] = "ddp"  # in an interactive interpreter, Lightning would choose ddp_fork
        try:
            return self.instantiate_trainer(**options)
        except (MisconfigurationException, ValueError) as error:
            raise UserError(f"The Trainer refuses its settings: {error}") from error


def _validate_settings(settings: Config) -> None:
    require_positive(steps=settings["steps"])
    require_fraction(until=settings["until"] or 0)
    if not 0 <= settings["seed"] < 2**32:
        raise UserError(f"seed must be between 0 and {2**32 - 1}, not {settings['seed']}.")
    if {"gradient_clip_val", "accumulate_grad_batches"} & set(settings["trainer"]):
        raise UserError("Agents step their own optimisers. Set model.max_gradient_norm or the batch size instead.")


def _apply_class_flags(config: Config, flags: Sequence[str]) -> tuple[Config, list[str]]:
    """Apply the flags that set a `class_path`, and strip `init_args` from the other flags."""
    other_flags = []
    arguments = iter(flags)
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if match := re.fullmatch(rf"--({_COMPONENT})(\.class_path)?", name):
            class_path = value if equals else next(arguments, "")
            removed = match[1].startswith("methods.") and class_path == "null"
            config = merge_configs(config, nest_value(match[1], None if removed else {"class_path": class_path}))
        elif argument.startswith("--"):
            other_flags.append(re.sub(rf"^(--{_COMPONENT})\.init_args\.", r"\1.", name) + equals + value)
        else:
            other_flags.append(argument)
    methods = {name: block for name, block in config.get("methods", {}).items() if block is not None}
    return config | {"methods": methods}, other_flags


def _expand_exponent(argument: str) -> str:
    """Rewrite 1e6 as 1000000, which jsonargparse also accepts for an int."""
    match = re.fullmatch(r"(--[^=]*=)?(\d+(\.\d+)?[eE]\+?\d{1,2})", argument)
    return f"{match[1] or ''}{int(float(match[2]))}" if match and float(match[2]).is_integer() else argument


def _list_leaves(config: Config, known_keys: Sequence[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each setting's dotted key and value."""
    for name, value in config.items():
        key = f"{prefix}{name}"
        is_group = key == "methods" or (
            key not in known_keys and any(dest.startswith(f"{key}.") for dest in known_keys)
        )
        if isinstance(value, dict) and (is_group or re.fullmatch(_COMPONENT, key)):
            yield from _list_leaves(value, known_keys, f"{key}.")
        elif name != "class_path":
            yield ("seed" if key == "seed_everything" else key), value


def _parse_goals(goals: Any) -> list[str] | None:
    if goals is None:
        return None
    return [str(goal) for goal in goals] if isinstance(goals, list) else split_names(str(goals))


def _silence_lightning() -> None:
    # Its device reports and tips are logged at the INFO level.
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    # These networks are small, so training on the CPU is intentional.
    warnings.filterwarnings("ignore", "GPU available but not used")
    logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
