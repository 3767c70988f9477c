"""The loop that plays a fixed set of episodes, for scores, videos, saliency and scripted baselines.

Each episode is played exactly once to its end, so that scores are not biased toward short episodes.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lgrl.envs.autoreset import apply_autoreset, assign_entries, select_entries
from lgrl.envs.simulator import Arrays, Simulator
from lgrl.envs.task import GoalInstructions, Task

MAX_SCORED_GOALS = 50  # the size limit of `Results.per_goal` in a task that generates its goals


class TimeStep(NamedTuple):
    """The current step of the running episodes. The arrays are reused, so a callback must copy those that it stores."""

    simulator: Simulator
    env_indices: np.ndarray
    episode_indices: np.ndarray  # the index in the `EpisodeSet` of each environment's episode
    observation: Arrays  # the keys that `Simulator.reset` returns, plus `last_action` and `is_init`
    is_last: bool = False  # whether these episodes have ended, so that no action follows

    def select_episodes(self, selection: np.ndarray) -> TimeStep:
        return self._replace(
            env_indices=self.env_indices[selection],
            episode_indices=self.episode_indices[selection],
            observation=select_entries(self.observation, selection),
        )


Actor = Callable[[TimeStep], np.ndarray]


@dataclass  # not frozen: Lightning cannot return a frozen dataclass as a prediction
class Results:
    """The outcome of an `EpisodeSet`. Each list and array has one entry per episode."""

    episodes: EpisodeSet
    actions: list[list[Any]]
    reward: np.ndarray  # the episode return
    final: Arrays  # `goal`, the `mission` that the agent received, the last step's outcome, and `Simulator.report`

    @property
    def success(self) -> np.ndarray:
        return self.final["success"]

    @property
    def goal(self) -> np.ndarray:
        return self.final["goal"]

    @property
    def goal_count(self) -> int:
        return len(set(self.goal))

    @property
    def per_goal(self) -> dict[str, float]:
        """The success rate of each goal, in the task's order. Generated goals are limited to the most frequent."""
        task, (names, counts) = self.episodes.task, np.unique(self.goal, return_counts=True)
        goals = [goal for goal in dict.fromkeys([*task.goals, *task.targets]) if goal in names]
        goals = goals or sorted(names[np.argsort(-counts, kind="stable")[:MAX_SCORED_GOALS]])
        return {goal: float(self.success[self.goal == goal].mean()) for goal in goals}

    @staticmethod
    def merge_parts(episodes: EpisodeSet, parts: Sequence[tuple[np.ndarray, Results]]) -> Results:
        """Combine the results of a partition of `episodes`. Each part is given with its episodes' indices."""
        order, results = np.concatenate([indices for indices, _ in parts]).argsort(), [part for _, part in parts]
        actions = [episode_actions for part in results for episode_actions in part.actions]
        final = {key: np.concatenate([part.final[key] for part in results])[order] for key in results[0].final}
        returns = np.concatenate([part.reward for part in results])[order]
        return Results(episodes, [actions[index] for index in order], returns, final)

    def compute_scores(self) -> dict[str, Any]:
        return {
            "success_rate": float(self.success.mean()),
            "episodes": len(self.success),
            "goal_count": self.goal_count,
            "per_goal": self.per_goal,
        } | ({"right_room": float(self.final["right_room"].mean())} if "right_room" in self.final else {})


@dataclass
class EpisodeSet:
    task: Task
    seeds: np.ndarray
    goals: np.ndarray | None = None  # the goals to request. If None, the simulator samples them
    instructions: np.ndarray | None = None  # replacements for the simulator's missions in the observations

    @staticmethod
    def from_task(
        task: Task, first_seed: int, count: int, goal_instructions: GoalInstructions | None = None
    ) -> EpisodeSet:
        """Return `count` episodes that cycle through the goals, and through each goal's instructions.

        `goal_instructions` defaults to the task's training instructions.
        """
        return EpisodeSet.from_indices(task, first_seed, np.arange(count), goal_instructions)

    @staticmethod
    def from_indices(
        task: Task, first_seed: int, indices: np.ndarray, goal_instructions: GoalInstructions | None = None
    ) -> EpisodeSet:
        """Return the episodes at `indices` in the sequence of `from_task`."""
        if not (texts_by_goal := goal_instructions or task.goal_instructions):
            return EpisodeSet(task, first_seed + indices)
        cycles, goal_indices = np.divmod(indices, len(texts_by_goal))
        goals = np.array(list(texts_by_goal), object)[goal_indices]
        instructions = [
            texts_by_goal[goal][cycle % len(texts_by_goal[goal])] for cycle, goal in zip(cycles, goals, strict=True)
        ]
        return EpisodeSet(task, first_seed + indices, goals, np.array(instructions, object))

    def __len__(self) -> int:
        return len(self.seeds)

    def select_episodes(self, selection: np.ndarray) -> EpisodeSet:
        goals, instructions = (None if array is None else array[selection] for array in (self.goals, self.instructions))
        return EpisodeSet(self.task, self.seeds[selection], goals, instructions)

    def with_variant(self, variant: Task) -> EpisodeSet:
        """Return episodes with the same seeds in `variant`, a held-out task that may have other goals."""
        if variant.goals == self.task.goals:
            return replace(self, task=variant)
        return EpisodeSet.from_task(variant, self.seeds[0], len(self))

    def with_instructions(self, instructions: Sequence[str] | np.ndarray) -> EpisodeSet:
        return replace(self, instructions=np.array(instructions, object))

    def _start_episodes(self, simulator: Simulator, env_indices: np.ndarray, episode_indices: np.ndarray) -> Arrays:
        goals = None if self.goals is None else self.goals[episode_indices]
        observation = simulator.reset(env_indices, self.seeds[episode_indices], goals) | {
            "last_action": self.task.make_zero_actions(len(env_indices)),
            "is_init": np.ones(len(env_indices), bool),
        }
        if self.instructions is not None:
            observation["mission"] = self.instructions[episode_indices]
        return observation

    def list_missions(self) -> list[tuple[str, str]]:
        """Return the (goal, mission) of each episode. This only resets the episodes."""
        num_envs, missions = min(len(self), self.task.evaluation_num_envs), []
        with closing(self.task.simulator(num_envs)) as simulator:
            for episode_indices in np.split(np.arange(len(self)), range(num_envs, len(self), num_envs)):
                observation = self._start_episodes(simulator, np.arange(len(episode_indices)), episode_indices)
                missions += list(zip(observation["goal"], observation["mission"], strict=True))
        return missions

    def play(
        self,
        actor: Actor,
        on_step: Callable[[TimeStep], None] | None = None,
        num_envs: int | None = None,
        *,
        on_transition: Callable[[TimeStep, Arrays], None] | None = None,
        on_end: Callable[[Results, np.ndarray], None] | None = None,
    ) -> Results:
        """Play all episodes with `actor`, `num_envs` at a time.

        Args:
            on_step: Called with every observation, including each episode's final one.
            on_transition: Called after each action, with the simulator's result. That has the action as `last_action`.
            on_end: Called with the incomplete results, and the indices of the episodes that have just ended.
        """
        episode_count, final = len(self), dict[str, np.ndarray]()
        action_history: list[list[Any]] = [[] for _ in range(episode_count)]
        returns, started_count = np.zeros(episode_count), min(episode_count, num_envs or self.task.evaluation_num_envs)
        results = Results(self, action_history, returns, final)

        def finish_episodes(indices: np.ndarray, observation: Arrays) -> None:
            """Record the outcomes of the ended episodes, and assign the next episodes to their environments."""
            nonlocal started_count
            env_indices, episode_indices = current.env_indices[indices], current.episode_indices[indices]
            if on_step:
                on_step(TimeStep(simulator, env_indices, episode_indices, observation, is_last=True))
            outcome = {key: values[indices] for key, values in step.items() if key not in observation}
            outcome |= simulator.report(env_indices)
            outcome |= {key: observation[key] for key in ("goal", "mission") if key in observation}
            for key, values in outcome.items():
                if key not in final:
                    final[key] = np.empty((episode_count, *values.shape[1:]), values.dtype)
            assign_entries(final, episode_indices, outcome)
            if on_end:
                on_end(results, episode_indices)
            current.episode_indices[indices] = started_count + np.arange(len(indices))
            started_count += len(indices)

        def start_episodes(indices: np.ndarray) -> Arrays:
            return self._start_episodes(simulator, current.env_indices[indices], current.episode_indices[indices])

        with closing(self.task.simulator(started_count)) as simulator:
            indices = np.arange(started_count)
            current = TimeStep(simulator, indices, indices.copy(), self._start_episodes(simulator, indices, indices))
            while len(current.env_indices):
                if on_step:
                    on_step(current)
                actions = actor(current)
                step = simulator.step(current.env_indices, actions)
                step |= {"last_action": actions.copy(), "is_init": np.zeros(len(actions), bool)}
                if on_transition:
                    on_transition(current, step)
                returns[current.episode_indices] += step["reward"]
                for episode_index, action in zip(current.episode_indices.tolist(), actions.tolist(), strict=True):
                    action_history[episode_index].append(action)
                pending_count = max(episode_count - started_count, 0)
                observation = apply_autoreset(current.observation, step, start_episodes, finish_episodes, pending_count)
                current = current._replace(observation=observation)
                if started_count > episode_count and not (is_running := current.episode_indices < episode_count).all():
                    current = current.select_episodes(is_running)
        return results


def make_random_actor(task: Task, seed: int = 0) -> Actor:
    rng, action_count = np.random.default_rng(seed), len(task.actions)
    if task.continuous:
        return lambda time_step: rng.uniform(-1, 1, (len(time_step.env_indices), action_count))
    return lambda time_step: rng.integers(action_count, size=len(time_step.env_indices))


def select_expert_actions(time_step: TimeStep) -> np.ndarray:
    return time_step.simulator.expert_action(time_step.env_indices)


def make_replay_actor(task: Task, actions: Sequence[Sequence[Any]]) -> Actor:
    """Return an actor that replays each episode's `actions`. If an episode runs longer, its last action repeats."""
    step_counts, dtype = np.zeros(len(actions), int), task.make_zero_actions(0).dtype

    def select_actions(time_step: TimeStep) -> np.ndarray:
        indices = time_step.episode_indices
        step_counts[indices] += 1
        return np.array([actions[index][: step_counts.item(index)][-1] for index in indices], dtype)

    return select_actions
