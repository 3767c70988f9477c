"""The tasks in generated homes: going to an object or a room, stopping there, and fetching an object."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, get_args

from lgrl.envs.navigation.base_task import BaseNavigationTask
from lgrl.envs.navigation.homes.catalogue import HOUSEHOLD, TABLETOP, Catalogue, load_catalogue, serialise_catalogue
from lgrl.envs.navigation.homes.generator import HomeGenerator
from lgrl.envs.navigation.homes.goals import (
    FetchGoal,
    Goal,
    list_fetch_goals,
    list_navigation_goals,
    select_fetch_goals,
)
from lgrl.envs.navigation.homes.params import PICK_UP_REWARD, SHAPED_REWARDS, SPARSE_REWARDS, create_env_params
from lgrl.envs.navigation.homes.sampler import FetchSampler, HomeSampler
from lgrl.envs.navigation.homes.world import HomeWorld
from lgrl.envs.navigation.missions.sampler import MissionSampler
from lgrl.envs.navigation.simulator import BackendName
from lgrl.envs.navigation.task import NEW_PAIRS
from lgrl.envs.reaching import make_image_spaces
from lgrl.envs.task import validate_image_size
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.goals.words import COMMAND_WORDS, split_words

NEW_WORDS = "new words"
Reward = Literal["shaped", "sparse"]
_LIMITS = {"rooms": (2, 12), "room_size": (4, 8), "clutter": (1, 8), "max_steps": (1, 100_000)}


def _get_content_words(text: str) -> tuple[str, ...]:
    return tuple(word for word in split_words(text) if word not in COMMAND_WORDS)


class HomesTask(BaseNavigationTask):
    """Object navigation in generated homes.

    Args:
        rooms: The minimum and maximum number of rooms in a home.
        room_size: The side of a square that is as large as an average room, in metres.
        clutter: The maximum number of objects on a room's floor.
        catalogue: The kinds of room and object: household, tabletop, or the path of your own file.
        reward: Shaped also rewards a decrease in the walking distance to the goal, and exploration.
        max_steps: An episode's time limit.
        image_size: Height and width of the frames.
        depth: Also observe each pixel's depth, in metres.
        frame_stack: How many of the latest frames each image holds, along its channels.
        mission_sampler: The class path of a MissionSampler, whose missions replace the built-in ones.
    """

    world: HomeWorld
    labels_goals = True
    _subgoal_reward = SPARSE_REWARDS.subgoal

    def __init__(
        self,
        rooms: tuple[int, int] = (3, 6),
        room_size: float = 4.5,
        clutter: int = 4,
        catalogue: str = HOUSEHOLD,
        reward: Reward = "shaped",
        max_steps: int = 150,
        image_size: tuple[int, int] = (32, 48),
        depth: bool = False,
        frame_stack: int = 1,
        goals: Sequence[str] | None = None,
        backend: BackendName = "batched",
        mission_sampler: str | None = None,
    ) -> None:
        settings = {"rooms": rooms, "room_size": [room_size], "clutter": [clutter], "max_steps": [max_steps]}
        for name, (low, high) in _LIMITS.items():
            if invalid_values := [value for value in settings[name] if not low <= value <= high]:
                raise UserError(f"{name} must be {low} to {high:,}, not {invalid_values[0]}.")
        if rooms[0] > rooms[1]:
            raise UserError(f"rooms must be [min, max] with min <= max, got {list(rooms)}.")
        if reward not in get_args(Reward):
            raise make_unknown_name_error("reward", str(reward), get_args(Reward))
        loaded = load_catalogue(catalogue)
        all_goals, training_goals = self._list_goals(loaded)
        self.world = world = HomeWorld(loaded, all_goals, validate_image_size(image_size), rooms, room_size, clutter)
        self.observation_space = make_image_spaces(image_size, world.max_depth, depth, False, frame_stack)
        rewards = (SHAPED_REWARDS if reward == "shaped" else SPARSE_REWARDS)._replace(subgoal=self._subgoal_reward)
        self.frame_stack, self.max_steps = frame_stack, int(max_steps)
        self._params = create_env_params(world.physics, rewards, self.max_steps)
        self._sentences = {goal.name: goal.sentences for goal in all_goals}
        self._default_goals = [goal.name for goal in training_goals]
        goals = self._default_goals if goals is None and mission_sampler is None else goals
        targets = {name: texts[0] for name, texts in self._sentences.items()}
        super().__init__(targets, goals, backend, mission_sampler, reaches_other_objects=True)

    def _list_goals(self, catalogue: Catalogue) -> tuple[Sequence[Goal | FetchGoal], Sequence[Goal | FetchGoal]]:
        """Return the goals that can be requested, and those that training has by default."""
        goals = list_navigation_goals(catalogue)
        return goals, [goal for goal in goals if not (goal.kind and catalogue.objects[goal.kind].held_out)]

    def _list_held_out_goals(self) -> dict[str, list[str]]:
        """Return the goals of each held-out variant."""
        return {NEW_WORDS: [name for name, kind in self.world.catalogue.objects.items() if kind.held_out]}

    @staticmethod
    def make_stored_settings(settings: dict[str, Any]) -> dict[str, Any]:
        settings = BaseNavigationTask.make_stored_settings(settings)
        return (
            settings | {"catalogue": serialise_catalogue(settings["catalogue"])}
            if "catalogue" in settings
            else settings
        )

    def get_base_instructions(self, goal: str) -> tuple[str, ...]:
        return self._sentences[goal]

    def variants(self) -> Mapping[str, HomesTask]:
        variants = {}
        for name, goals in self._list_held_out_goals().items() if self.targets else ():
            if instructions := {goal: self._sentences[goal] for goal in goals if goal not in self.goals}:
                variants[name] = self.replace(goals=tuple(instructions), goal_instructions=instructions)
        return variants

    def get_covering_missions(self) -> list[str]:
        if self.mission_sampler is not None:
            return super().get_covering_missions()
        return list(
            dict.fromkeys([*(text for texts in self._sentences.values() for text in texts), *self.instructions])
        )

    @cached_property
    def _goals_by_words(self) -> dict[tuple[str, ...], str]:
        """By the content words of each goal's name and sentences. Of goals with equal words, the first is kept."""
        return {
            _get_content_words(text): name for name in [*self.targets][::-1] for text in (name, *self._sentences[name])
        }

    def parse_goal(self, sentence: str) -> str | None:
        return self._goals_by_words.get(_get_content_words(sentence))

    def require_trainable(self) -> None:
        """A user's object may be too large for any room."""
        super().require_trainable()
        held_out_goals = [goal for variant in self.variants().values() for goal in variant.goals]
        self.create_generator(1).check_goals([*self._default_goals, *held_out_goals] if self.targets else [])

    def create_generator(self, num_envs: int) -> HomeGenerator:
        return HomeGenerator(self.world, self._params, num_envs, self.goals or self._default_goals)

    def create_default_sampler(self) -> MissionSampler:
        return HomeSampler(self, self.world, "stop_at" if self.uses_stop else "go_to")


class ObjectNavTask(HomesTask):
    """Generated homes with a fourth action, `stop`, which ends the episode. It succeeds only at the goal."""

    uses_stop = True

    def __init__(
        self,
        rooms: tuple[int, int] = (3, 6),
        room_size: float = 4.5,
        clutter: int = 4,
        catalogue: str = TABLETOP,
        reward: Reward = "shaped",
        max_steps: int = 150,
        image_size: tuple[int, int] = (32, 48),
        depth: bool = False,
        frame_stack: int = 1,
        goals: Sequence[str] | None = None,
        backend: BackendName = "batched",
        mission_sampler: str | None = None,
    ) -> None:
        super().__init__(
            rooms,
            room_size,
            clutter,
            catalogue,
            reward,
            max_steps,
            image_size,
            depth,
            frame_stack,
            goals,
            backend,
            mission_sampler,
        )


class FetchTask(HomesTask):
    """Generated homes with a fourth action, `interact`. The agent must put a named object on a named receptacle."""

    uses_interact = True
    _subgoal_reward = PICK_UP_REWARD

    def __init__(
        self,
        rooms: tuple[int, int] = (3, 6),
        room_size: float = 4.5,
        clutter: int = 4,
        catalogue: str = TABLETOP,
        reward: Reward = "shaped",
        max_steps: int = 300,
        image_size: tuple[int, int] = (32, 48),
        depth: bool = False,
        frame_stack: int = 1,
        goals: Sequence[str] | None = None,
        backend: BackendName = "batched",
        mission_sampler: str | None = None,
    ) -> None:
        super().__init__(
            rooms,
            room_size,
            clutter,
            catalogue,
            reward,
            max_steps,
            image_size,
            depth,
            frame_stack,
            goals,
            backend,
            mission_sampler,
        )

    @property
    def paraphrase_corpus(self) -> str | None:
        return "fetch" if self.targets else None

    def _list_goals(self, catalogue: Catalogue) -> tuple[Sequence[FetchGoal], Sequence[FetchGoal]]:
        if not (training_goals := select_fetch_goals(catalogue, are_new_pairs=False)):
            raise UserError(
                "catalogue has nothing to fetch. It needs an object with portable: true and two with receptacle: true "
                f"that are not held out, as {TABLETOP} has."
            )
        return list_fetch_goals(catalogue), training_goals

    def _list_held_out_goals(self) -> dict[str, list[str]]:
        return {NEW_PAIRS: [goal.name for goal in select_fetch_goals(self.world.catalogue, are_new_pairs=True)]}

    def generalise_goal(self, goal: str) -> str:
        fetch_goal = self.world.goals_by_name.get(goal)
        return fetch_goal._replace(source=None).name if isinstance(fetch_goal, FetchGoal) else goal

    def list_overspecified_goals(self, goal: str) -> list[str]:
        fetch_goal, objects = self.world.goals_by_name.get(goal), self.world.catalogue.objects
        if not isinstance(fetch_goal, FetchGoal) or fetch_goal.source:
            return []
        names = (fetch_goal._replace(source=source).name for source, kind in objects.items() if kind.receptacle)
        return [name for name in names if name not in self.targets]

    def create_default_sampler(self) -> MissionSampler:
        return FetchSampler(self, self.world)
