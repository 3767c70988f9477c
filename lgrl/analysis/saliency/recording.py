"""Records episodes that several agents share, and each agent's inputs and memory at every step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lgrl.data.policy import GreedyActor, convert_to_observation
from lgrl.envs.episodes import EpisodeSet, TimeStep
from lgrl.envs.simulator import Arrays
from lgrl.envs.task import FIRST_TEST_SEED
from lgrl.errors import UserError
from lgrl.training.build import Run

MAX_EPISODE_STEPS = 50  # later steps are not recorded, so that a stuck episode does not dominate the run time


@dataclass
class RecordedEpisodes:
    """The frames of consecutive episodes. Each array has one entry per frame."""

    episode: np.ndarray
    step: np.ndarray
    observation: Arrays  # as `EpisodeSet.play` provides it
    target: np.ndarray  # the goal id
    mask: np.ndarray | None  # the target id of each pixel
    goal_in_mask: np.ndarray | None = None  # the goal's id in `mask`, if it differs from `target`

    @property
    def goal_mask_id(self) -> np.ndarray:
        return self.target if self.goal_in_mask is None else self.goal_in_mask

    @property
    def instruction(self) -> np.ndarray:
        return self.observation.get("mission", np.full(len(self.step), "")).astype(str)

    def get_episode_prefix(self, frame_index: int) -> RecordedEpisodes:
        """Returns the episode that contains `frame_index`, up to and including that frame."""
        frame_slice = slice(frame_index - self.step[frame_index], frame_index + 1)
        observation = {key: values[frame_slice] for key, values in self.observation.items()}
        mask_arrays = (None if values is None else values[frame_slice] for values in (self.mask, self.goal_in_mask))
        return RecordedEpisodes(
            self.episode[frame_slice], self.step[frame_slice], observation, self.target[frame_slice], *mask_arrays
        )


@dataclass
class PolicyInputs:
    """One agent's inputs, memory and action at each recorded frame."""

    observation: dict[str, Tensor]
    memory: Tensor  # before the frame
    action: Tensor  # this agent's greedy action
    target: Tensor

    def __getitem__(self, frame_slice: slice) -> PolicyInputs:
        observation = {key: values[frame_slice] for key, values in self.observation.items()}
        return PolicyInputs(observation, self.memory[frame_slice], self.action[frame_slice], self.target[frame_slice])


def get_shared_goals(runs: dict[str, Run]) -> list[str]:
    """Returns the goals that all `runs` have, or an empty list if the task generates its goals."""
    (first_name, first_run), *other_runs = runs.items()
    for name, run in other_runs:
        for key in dict.fromkeys([*first_run.config["task"], *run.config["task"]]):
            if key not in ("workers", "timeout") and first_run.config["task"].get(key) != run.config["task"].get(key):
                raise UserError(f"{first_name} and {name} cannot be shown the same frames: their task.{key} differs.")
    goals = [goal for goal in first_run.task.goals if all(goal in run.task.goals for run in runs.values())]
    if first_run.task.goals and not goals:
        raise UserError("These runs have no goal in common.")
    return goals


def record_episodes(runs: Sequence[Run], goals: Sequence[str], episodes: int) -> RecordedEpisodes:
    """Records the first `episodes` test episodes. The runs alternate as the policy, so the frames favour none."""
    records, step_counts = list[Arrays](), np.zeros(episodes, int)
    run_indices = np.arange(episodes) // max(len(goals), 1) % len(runs)

    def record_step(time_step: TimeStep) -> None:
        if time_step.is_last:
            return
        time_step = time_step.select_episodes(step_counts[run_episodes[time_step.episode_indices]] < MAX_EPISODE_STEPS)
        simulator, env_indices = time_step.simulator, time_step.env_indices
        if not len(env_indices):
            return
        episode_indices = run_episodes[time_step.episode_indices]
        record = time_step.observation | {"episode": episode_indices, "step": step_counts[episode_indices]}
        if (masks := simulator.render_masks(env_indices)) is not None:
            record["mask"] = masks.astype(np.int16)
        if (goal_ids := simulator.get_goal_mask_ids(env_indices)) is not None:
            record["goal_in_mask"] = goal_ids
        records.append(record)
        step_counts[episode_indices] += 1

    for run_index, run in enumerate(runs):
        goal_instructions = {goal: run.task.goal_instructions[goal][:1] for goal in goals}
        if len(run_episodes := np.flatnonzero(run_indices == run_index)):
            EpisodeSet.from_task(run.task, FIRST_TEST_SEED, episodes, goal_instructions).select_episodes(
                run_episodes
            ).play(GreedyActor(run.agent), record_step)
        run.task.close()
    order = np.lexsort([np.concatenate([record[key] for record in records]) for key in ("step", "episode")])
    arrays = {key: np.concatenate([record[key] for record in records])[order] for key in records[0]}
    target = np.array(list(map(runs[0].task.get_goal_id, arrays["goal"])))
    mask_arrays = [arrays.pop(key, None) for key in ("mask", "goal_in_mask")]
    return RecordedEpisodes(arrays.pop("episode"), arrays.pop("step"), arrays, target, *mask_arrays)


@torch.no_grad()
def replay_episodes(run: Run, recording: RecordedEpisodes, instruction: str | None = None) -> PolicyInputs:
    """Runs the agent over each recorded episode from its start. `instruction` replaces the recorded one."""
    agent, task, frame_count = run.agent, run.task, len(recording.step)
    arrays, target = recording.observation, recording.target
    if instruction is not None:
        arrays = arrays | {"mission": np.full(frame_count, instruction, object)}
        target = np.full(frame_count, task.get_goal_id(task.get_instruction_goal(instruction)))
    observation = convert_to_observation(arrays, agent.missions)
    memory, next_memory = agent.create_initial_memory(frame_count), agent.create_initial_memory(frame_count)
    action = torch.from_numpy(task.make_zero_actions(frame_count))
    for step in range(recording.step.max() + 1):
        frame_indices = torch.from_numpy(np.flatnonzero(recording.step == step))
        if step:
            memory[frame_indices] = next_memory[frame_indices - 1]
        action[frame_indices], next_memory[frame_indices] = agent.act(
            {key: values[frame_indices] for key, values in observation.items()}, memory[frame_indices]
        )
    return PolicyInputs(observation, memory, action, torch.from_numpy(target))
