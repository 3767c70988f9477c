"""The task interface: a task describes an environment's spaces, goals and instructions, and builds its simulators."""

import copy
import hashlib
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, Self

import numpy as np
from gymnasium import Env, spaces

from lgrl.envs.phrasings import SPLITS, Phrasings, Sentences
from lgrl.envs.simulator import Simulator
from lgrl.errors import UserError, make_unknown_name_error

# Episode seeds. The three ranges are disjoint, so no training episode is a held-out one.
FIRST_VALIDATION_SEED = 0
FIRST_TEST_SEED = 2**31
FIRST_TRAINING_SEED = 2**32

STANDARD_GOAL_REWARD = 10.0  # of the built-in tasks, on which the agents' defaults were tuned
ANY_GOAL = "any"  # the only goal of a task without missions
NEW_WORDING = "new wording"  # the held-out variant that has the same goals in other words
IMAGE_SIDES = range(16, 513)
MAX_INSTRUCTION_LENGTH = 1000  # characters

GoalInstructions = Mapping[str, tuple[str, ...]]  # the instructions of each goal


class Task(ABC):
    """An environment and its goals. A task is immutable: each attribute can be set once.

    A goal is the name by which episodes are grouped for scoring, and a mission is the instruction that requests it.
    A task with `targets` has a fixed list of goals, and any target can be requested. A task without `targets`
    generates a mission for each episode.
    """

    observation_space: Mapping[str, spaces.Box]  # the policy's inputs other than the mission. `image` is required
    actions: tuple[str, ...]  # the names of the discrete actions, or of the dimensions of a continuous action
    continuous = False  # whether an action is a vector with components in [-1, 1]
    walks = False  # whether episodes end with a first-person approach to an object
    turn_angle: float | None = None  # radians, if actions 0 to 2 are a fixed left turn, right turn and forward step
    has_missions = True
    has_open_vocabulary = False  # whether `get_covering_missions` returns only a sample of the missions
    goal_reward: float | None = STANDARD_GOAL_REWARD  # the absolute reward for a success, or None if it is unknown
    max_steps: int | None = None  # if every truncated episode has exactly this many steps
    frame_stack = 1  # the number of frames concatenated along the image's channel axis, the newest last
    privileged: tuple[str, ...] = ()  # the privileged batch keys that its simulator provides, such as `hindsight`
    max_missions = 1000  # without `targets`: the number of missions that a run stores by name. More are not an error
    evaluation_num_envs = 16  # the default number of parallel environments in evaluation

    def __init__(self, targets: Mapping[str, str], goals: Sequence[str] | None = None) -> None:
        """`targets` maps each possible goal to its instruction. `goals` selects the training goals, by default all."""
        self.targets: Mapping[str, str] = dict(targets)
        self._target_ids = {name: target_id for target_id, name in enumerate(targets)}
        self.goals = tuple(targets if goals is None else self.resolve_goals(goals))
        if targets and not self.goals:
            raise UserError(f"goals is empty. Choose from: {', '.join(targets)}.")
        if duplicates := [name for name in targets if self.goals.count(name) > 1]:
            raise UserError(f"The goal {duplicates[0]!r} is given twice.")
        # The instructions that training uses, and the held-out ones by split and group.
        self.goal_instructions: GoalInstructions = {name: self.get_base_instructions(name) for name in self.goals}
        self.held_out_instructions: Mapping[str, Mapping[str, GoalInstructions]] = {split: {} for split in SPLITS}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):
            raise AttributeError(f"A task is immutable. For a copy with another value, call `replace({name}=...)`.")
        super().__setattr__(name, value)

    def replace(self, **changes: Any) -> Self:
        task = copy.copy(self)
        vars(task).update(changes)
        return task

    @staticmethod
    def make_stored_settings(settings: dict[str, Any]) -> dict[str, Any]:
        """Return `settings` with each file path replaced by its content, so that a run does not depend on the files."""
        return settings

    @abstractmethod
    def simulator(self, num_envs: int) -> Simulator:
        """Return a new simulator with `num_envs` environments."""

    @property
    def image_size(self) -> tuple[int, int]:
        height, width, _ = self.observation_space["image"].shape
        return height, width

    @property
    def paraphrase_corpus(self) -> str | None:
        """The name of the built-in corpus that can word its goals, if there is one."""
        return "objects" if self.targets else None

    @property
    def instructions(self) -> list[str]:
        """All training instructions. Empty if the task has no `targets`."""
        return [text for texts in self.goal_instructions.values() for text in texts]

    def get_base_instructions(self, goal: str) -> tuple[str, ...]:
        """Return the instructions of the target `goal`, excluding phrasings."""
        return (validate_instruction(self.targets[goal]),)

    def get_covering_missions(self) -> list[str]:
        """Return missions that include the task's whole vocabulary, for all targets, and its longest mission."""
        return list(dict.fromkeys([*self.targets.values(), *self.instructions]))

    def parse_goal(self, sentence: str) -> str | None:
        """Return the goal to request for `sentence`, if the task generates missions and can generate this one."""
        return None

    def get_example_mission(self) -> str:
        with closing(self.simulator(1)) as simulator:
            return str(simulator.reset(np.zeros(1, np.int64), np.array([FIRST_TRAINING_SEED]))["mission"][0])

    def resolve_goal(self, name: str) -> str:
        """Return the canonical name of the target that matches `name`, or raise `UserError`."""
        if (target := self._find_target(name)) is None:
            raise make_unknown_name_error("goal", name.strip(), self.targets)
        return target

    def _find_target(self, name: str) -> str | None:
        def normalise_name(text: str) -> list[str]:
            return [part.strip() for part in unicodedata.normalize("NFC", text).casefold().split(",")]

        if name in self.targets:
            return name
        return next((target for target in self.targets if normalise_name(target) == normalise_name(name)), None)

    def resolve_goals(self, names: Sequence[str]) -> list[str]:
        """Resolve each of `names`, and rejoin a name such as `red, big` that was split at its comma."""
        if all(map(self._find_target, names)):
            return list(map(self.resolve_goal, names))
        part_count = next(
            (count for count in range(len(names), 1, -1) if self._find_target(",".join(names[:count]))), 1
        )
        return [self.resolve_goal(",".join(names[:part_count])), *self.resolve_goals(names[part_count:])]

    def get_instruction_goal(self, instruction: str) -> str:
        """Return the goal of a training instruction, or `instruction` itself if no goal has it."""
        return next((goal for goal, texts in self.goal_instructions.items() if instruction in texts), instruction)

    def generalise_goal(self, goal: str) -> str:
        """Return `goal` without any detail that an episode of the more general goal may satisfy by chance."""
        return goal

    def list_overspecified_goals(self, goal: str) -> list[str]:
        """Return the names that add to `goal` a detail that no episode can have. Alignment maps them to `goal`."""
        return []

    def get_goal_id(self, goal: str) -> int:
        """Return the id of `goal` in a batch: its index in `targets`, or its hash if it is not a target."""
        return self._target_ids[goal] if goal in self._target_ids else hash_text(goal)

    def with_phrasings(self, phrasings: Phrasings) -> Self:
        """Return a copy with `phrasings` added to the instructions. Targets outside `goals` are ignored."""
        if not self.targets:
            raise UserError("This environment generates its own missions, so --phrasings does not apply.")
        goal_by_text = {text: goal for goal, texts in self.goal_instructions.items() for text in texts}

        def resolve_sentences(sentences: Sentences) -> GoalInstructions:
            instructions: dict[str, tuple[str, ...]] = {}
            for name, texts in sentences.items():
                if (goal := self.resolve_goal(name)) in self.goals:
                    for text in texts:
                        if (other_goal := goal_by_text.setdefault(validate_instruction(text), goal)) != goal:
                            raise UserError(f"{text!r} is given for both {other_goal} and {goal}.")
                    instructions[goal] = (*instructions.get(goal, ()), *texts)
            return instructions

        training_phrasings = resolve_sentences(phrasings.train)
        return self.replace(
            goal_instructions={
                goal: tuple(dict.fromkeys((*texts, *training_phrasings.get(goal, ()))))
                for goal, texts in self.goal_instructions.items()
            },
            held_out_instructions={
                split: {
                    group: instructions
                    for group, sentences in getattr(phrasings, split).items()
                    if (instructions := resolve_sentences(sentences))
                }
                for split in SPLITS
            },
        )

    def require_trainable(self) -> None:
        """Raise `UserError` if training on this task would give invalid results. Evaluation does not call this."""
        training_instructions = set(self.instructions)
        for split, groups in self.held_out_instructions.items():
            for text in (text for group in groups.values() for texts in group.values() for text in texts):
                if text in training_instructions:
                    raise UserError(f"{text!r} is held out for {split}, but is also a training sentence.")

    def variants(self) -> Mapping[str, Task]:
        """Return the held-out variants of this task by name. They are scored together with the test episodes."""
        return {}

    def list_shaping_terms(self) -> list[str] | None:
        """Return the names of the reward terms that guide the agent before the episode ends, or None if unknown."""
        return None

    def shortest_paths(self, seeds: np.ndarray, goals: np.ndarray) -> np.ndarray | None:
        """Return the shortest path length of each episode given by `seeds` and `goals`, or None if unsupported."""
        return None

    def make_env(self) -> Env[Any, Any]:
        """Return a single Gymnasium environment of this task."""
        raise UserError(f"{type(self).__name__} has no Gymnasium environment.")

    def convert_observation(self, observation: Any) -> dict[str, Any]:
        """Convert an `observation` of the Gymnasium environment to the policy's input keys."""
        return {key: observation[key] for key in (*self.observation_space, *["mission"] * self.has_missions)}

    def convert_action(self, action: np.ndarray) -> Any:
        """Convert an agent's `action` to the Gymnasium environment's action space."""
        return action if self.continuous else int(action)

    def create_action_space(self) -> spaces.Space[Any]:
        """Return the space of an agent's actions, before `convert_action`."""
        return spaces.Box(-1, 1, (len(self.actions),)) if self.continuous else spaces.Discrete(len(self.actions))

    def make_zero_actions(self, count: int) -> np.ndarray:
        return np.zeros((count, len(self.actions)), np.float32) if self.continuous else np.zeros(count, np.int64)

    def extract_rgb(self, image: np.ndarray) -> np.ndarray:
        """Return the newest frame of `image` as RGB for display. `image` may have any number of channels."""
        channel_count = image.shape[-1]
        start = next((channel_count - per_frame for per_frame in (3, 4) if channel_count % per_frame == 0), None)
        return image[..., -1:].repeat(3, axis=-1) if start is None else image[..., start : start + 3]

    def close(self) -> None:  # noqa: B027  (most tasks hold no resources)
        """Terminate the worker processes that the task's simulators share."""


def hash_text(text: str) -> int:
    """Return a positive 63-bit hash of `text` that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()) >> 1 | 1


def validate_instruction(text: str) -> str:
    if len(text) > MAX_INSTRUCTION_LENGTH:
        raise UserError(f"The instruction {text[:30]!r}... is over the limit of {MAX_INSTRUCTION_LENGTH:,} characters.")
    return text


def validate_image_size(image_size: Sequence[int]) -> tuple[int, int]:
    height, width = image_size
    if height not in IMAGE_SIDES or width not in IMAGE_SIDES:
        raise UserError(
            f"image_size must be {IMAGE_SIDES[0]} to {IMAGE_SIDES[-1]} pixels a side, got [{height}, {width}]."
        )
    return height, width
