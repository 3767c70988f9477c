"""Any Gymnasium environment with image observations, with or without a mission text."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from lgrl.envs.episodes import EpisodeSet, make_random_actor
from lgrl.envs.external.observations import ObservationConverter
from lgrl.envs.external.pool import EnvGroup, Pool
from lgrl.envs.external.simulator import GymnasiumSimulator, to_env_seed
from lgrl.envs.external.spec import BY_ENDING, BY_REWARD, EnvSpec, convert_action
from lgrl.envs.task import FIRST_TRAINING_SEED, IMAGE_SIDES, Task, validate_image_size
from lgrl.errors import UserError, make_unknown_name_error, require_positive

Value = bool | int | float | str | None
Arguments = dict[str, Value | list[Value]]

_PROBE_EPISODES, _PROBE_STEPS = 16, 2000
_MIN_BRIGHTNESS = 16
_RESERVED_KEYS = re.compile(
    r"(next_|episode_|mission).*|next|image|goal|action|last_action|is_init|memory|reward|done|terminated|truncated"
    r"|success|valid|value|log_prob|advantage|target|env"
)


class GymnasiumTask(Task):
    """A Gymnasium environment with image observations. If it has missions, it samples them itself.

    Args:
        env: The environment's id, or MODULE:ID to import the module that registers it.
        arguments: Keyword arguments for `gymnasium.make`.
        wrappers: The class path of each wrapper, innermost first, with its arguments.
        success: The success criterion: a key of the last step's info, `reward` for a last reward above 0,
            or `terminated` for an ending before the time limit that the reward does not mark as a failure.
        goal_pattern: A regular expression. Missions with the same match are one goal, and one GACE class.
        max_missions: The number of mission vectors that a checkpoint stores, and the number of GACE classes.
        image_key: The image's key in an observation.
        mission_key: The mission's key. With null, any mission is ignored.
        extra_keys: Additional observation keys for the policy, each an image or a vector.
        image_size: Height and width to resize the images to. By default they are not resized.
        channels: Keep only this many of the image's channels, such as 3 to drop alpha. By default, all.
        max_steps: The step at which episodes are truncated. By default 1,000, or the environment's limit if larger.
        held_out: Variants to score with the test set, by name. Each has another `env`, more `arguments`, or both.
        workers: Processes that run the environments. By default one per core, up to 8. 0 uses the main process.
        timeout: Seconds after which a worker that does not respond is killed.
    """

    evaluation_num_envs = 64
    goal_reward = None
    expert_class_path: str | None = None  # of a class that a worker creates for each episode, as `BabyAIExpert`

    def __init__(
        self,
        env: str = "",
        arguments: Arguments | None = None,
        wrappers: dict[str, Arguments | None] | None = None,
        success: str = "is_success",
        goal_pattern: str | None = None,
        max_missions: int = 1000,
        image_key: str = "image",
        mission_key: str | None = "mission",
        extra_keys: list[str] | None = None,
        image_size: tuple[int, int] | None = None,
        channels: int | None = None,
        max_steps: int | None = None,
        held_out: dict[str, dict[str, str | Arguments]] | None = None,
        workers: int | None = None,
        timeout: float = 120,
        goals: Sequence[str] | None = None,
        backend: str = "batched",
    ) -> None:
        if not env:
            raise UserError("Name the environment with --env ID.")
        if goals is not None or backend != "batched":
            raise UserError(
                f"{env} samples its own missions and renders its own frames, so --goals and --backend do not apply."
            )
        limits = {"max_steps": max_steps, "channels": channels, "max_missions": max_missions}
        require_positive(**{name: value for name, value in limits.items() if value is not None})
        if reserved_keys := list(filter(_RESERVED_KEYS.fullmatch, extra_keys or ())):
            raise UserError(
                f"extra_keys: the key {reserved_keys[0]!r} is reserved for batches. Rename it with a wrapper."
            )
        try:
            self._pattern = None if goal_pattern is None else re.compile(goal_pattern)
        except re.error as error:
            raise UserError(f"goal_pattern is not a regular expression: {error}.") from error
        super().__init__({})
        size = image_size and validate_image_size(image_size)
        converter = ObservationConverter(env, image_key, mission_key, tuple(extra_keys or ()), size, channels)
        spec = EnvSpec(self.get_qualified_id(env), arguments or {}, wrappers or {}, success, max_steps, converter)
        self.pool, self.max_missions = Pool(spec, workers, timeout), max_missions
        self.overlaps = self.pool.has_workers  # an environment in this process may not be fork-safe
        self._variants = {name: self._make_variant_spec(name, changes) for name, changes in (held_out or {}).items()}
        self.observation_space, self._action_space, mission = _probe_spaces(self.pool)
        self.has_missions, self.continuous = mission is not None, isinstance(self._action_space, spaces.Box)
        first_action, action_count = getattr(self._action_space, "start", 0), spaces.flatdim(self._action_space)
        self.actions = self.name_actions(range(first_action, first_action + action_count))

    def name_actions(self, actions: range) -> tuple[str, ...]:
        return tuple(map(str, actions))

    def get_qualified_id(self, env: str) -> str:
        return env

    def _make_variant_spec(self, name: str, changes: Mapping[str, Any]) -> EnvSpec:
        spec = self.pool.spec
        for key, value in changes.items():
            if key not in ("env", "arguments"):
                raise make_unknown_name_error(f"key of task.held_out.{name}:", key, ("env", "arguments"))
            if isinstance(value, str) != (key == "env"):
                raise UserError(f"task.held_out.{name}: env takes an id, and arguments takes `key: value` entries.")
        env = self.get_qualified_id(changes.get("env", spec.env))
        return replace(spec, env=env, arguments={**spec.arguments, **changes.get("arguments", {})})

    def variants(self) -> Mapping[str, Task]:
        return {
            name: self.replace(pool=self.pool.with_spec(spec), _variants={}) for name, spec in self._variants.items()
        }

    def require_trainable(self) -> None:
        self._require_success_signal()
        for name, spec in self._variants.items():
            with closing(self.pool.with_spec(spec)) as pool:
                observations, actions, mission = _probe_spaces(pool)
            shapes = [
                {key: box.shape for key, box in boxes.items()} for boxes in (observations, self.observation_space)
            ]
            if (shapes[0], actions, mission is not None) != (shapes[1], self._action_space, self.has_missions):
                raise UserError(
                    f"The held-out variant {name} has the observations {shapes[0]} and the actions {actions}, which "
                    f"must match those of training: {shapes[1]} and {self._action_space}."
                )

    def _require_success_signal(self) -> None:
        """Play random episodes, to detect a missing success key before training. Failed episodes have the key too."""
        spec, step_count, seed, candidate_keys = self.pool.spec, 0, FIRST_TRAINING_SEED, {BY_REWARD}
        while spec.success not in (BY_REWARD, BY_ENDING):
            results = EpisodeSet.from_task(self, seed, _PROBE_EPISODES).play(make_random_actor(self, seed))
            if results.final["signalled"].any():
                return
            candidate_keys.update(*results.final["info_keys"])
            step_count, seed = step_count + sum(map(len, results.actions)), seed + _PROBE_EPISODES
            if step_count >= _PROBE_STEPS:
                raise UserError(
                    f"No episode of {spec.env} has ended with {spec.success!r} in its info, so there is no "
                    f"success rate. Set --task.success to one of: {', '.join(sorted(candidate_keys))}."
                )

    def get_instruction_goal(self, instruction: str) -> str:
        match = self._pattern and self._pattern.search(instruction)
        return (" ".join(filter(None, match.groups())) or match[0] or instruction) if match else instruction

    def make_env(self) -> Env[Any, Any]:
        return self.pool.spec.make_env()

    def convert_observation(self, observation: Any) -> dict[str, Any]:
        return self.pool.spec.convert_observation(observation)

    def convert_action(self, action: np.ndarray) -> Any:
        return convert_action(self._action_space, action)

    def simulator(self, num_envs: int) -> GymnasiumSimulator:
        return GymnasiumSimulator(self, self.pool, num_envs, self.expert_class_path)

    def close(self) -> None:
        self.pool.close()


def _probe_spaces(pool: Pool) -> tuple[dict[str, spaces.Box], spaces.Space[Any], str | None]:
    """Return the observation spaces, the action space, and an example mission or None."""
    with closing(EnvGroup(pool, 1)) as envs:
        (initial_step,) = envs.run_command("reset", [0], [to_env_seed(FIRST_TRAINING_SEED)])
        ((actions, bounds),) = envs.run_command("describe_spaces", [0], [None])
    name = pool.spec.env
    mission, image = initial_step.observation.pop("mission", None), initial_step.observation["image"]
    if image.shape[0] not in IMAGE_SIDES or image.shape[1] not in IMAGE_SIDES:
        advice = "Set --task.image_size."
        if image.max() < _MIN_BRIGHTNESS:
            advice = "The values look symbolic, not like pixels. For MiniGrid's levels, add -c task/minigrid."
        raise UserError(
            f"The frames of {name} are {image.shape[0]}×{image.shape[1]}, and a side must be {IMAGE_SIDES[0]} to "
            f"{IMAGE_SIDES[-1]} pixels. {advice}"
        )
    if not (isinstance(actions, spaces.Discrete) or (isinstance(actions, spaces.Box) and actions.is_bounded())):
        raise UserError(f"The actions of {name} must be Discrete or a bounded Box, got {actions}.")
    observations = {}
    for key, values in initial_step.observation.items():
        low, high = (0, 255) if values.dtype == np.uint8 else bounds.get(key, (-np.inf, np.inf))
        observations[key] = spaces.Box(low, high, values.shape, values.dtype)
    return observations, actions, mission
