"""The simulator of every navigation task. A world generator and a mission sampler define its episodes."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from lgrl.envs.navigation.backend import Backend
from lgrl.envs.navigation.batched.backend import BatchedBackend
from lgrl.envs.navigation.compiling import BoundKernel
from lgrl.envs.navigation.expert.policy import Expert
from lgrl.envs.navigation.generator import WorldGenerator
from lgrl.envs.navigation.missions.episode_sampler import EpisodeSampler
from lgrl.envs.navigation.missions.mission import Mission
from lgrl.envs.navigation.missions.sampler import MissionSampler
from lgrl.envs.navigation.missions.world_state import WorldState, wrap_heading
from lgrl.envs.navigation.rules.hindsight import relabel_steps
from lgrl.envs.navigation.rules.interaction import apply_interactions
from lgrl.envs.navigation.rules.paths import trace_path
from lgrl.envs.navigation.rules.progress import FAILED, PATH_LENGTH
from lgrl.envs.navigation.rules.rewards import score_steps
from lgrl.envs.navigation.rules.status import compute_target_status
from lgrl.envs.navigation.rules.subgoals import unpack_object_masks
from lgrl.envs.navigation.state import ACTION_NAMES, STOP
from lgrl.envs.navigation.top_view import render_top_view
from lgrl.envs.reaching import FrameStacks
from lgrl.envs.simulator import NO_INDEX, Arrays, Simulator
from lgrl.envs.task import Task

BackendName = Literal["batched", "miniworld", "cuda"]
_MIN_PATH_LENGTH = 1e-6  # SPL divides by it


class NavigationSimulator(Simulator):
    """`generator`, `state`, `plans` and `missions` are for maps, scripts and tests. No agent reads them."""

    def __init__(
        self,
        task: Task,
        generator: WorldGenerator,
        sampler: MissionSampler,
        backend: BackendName,
        has_simple_goals: bool,
    ) -> None:
        self.task, self.generator, self._reports_kinds = task, generator, bool(sampler.kinds)
        self.state, self.plans, self.missions = generator.state, generator.plans, generator.missions
        self._score_steps = BoundKernel(score_steps, *generator.rule_arguments)
        self._relabel_steps = BoundKernel(relabel_steps, *generator.rule_arguments)
        self._apply_interactions = BoundKernel(apply_interactions, *generator.rule_arguments)
        self._compute_target_status = BoundKernel(compute_target_status, *generator.rule_arguments)
        self._has_interact = "interact" in task.actions
        self._action_ids = np.array([ACTION_NAMES.index(name) for name in task.actions])  # by the agent's action index
        self._has_simple_goals = has_simple_goals
        self._episode_sampler = EpisodeSampler(generator, sampler, task.actions)
        self._expert = Expert(generator, has_only_moves=len(task.actions) == STOP)
        self._frame_stacks = FrameStacks(task, len(self.state.pose))
        backend_class: type[Backend] = BatchedBackend
        if backend == "miniworld":  # whose import starts OpenGL
            from lgrl.envs.navigation.miniworld.backend import MiniWorldBackend

            backend_class = MiniWorldBackend
        elif backend == "cuda":  # whose import loads torch
            from lgrl.envs.navigation.cuda.backend import CudaBackend

            backend_class = CudaBackend
        self._backend = backend_class(generator.assets, self.plans, self.state, "depth" in task.observation_space)
        self._cameras: dict[tuple[int, int], Backend] = {}

    def reset(
        self, env_indices: np.ndarray, seeds: np.ndarray, goals: Sequence[str] | np.ndarray | None = None
    ) -> Arrays:
        missions = self._episode_sampler.reset(
            env_indices, seeds, None if goals is None else [*map(self.task.resolve_goal, goals)]
        )
        self._expert.reset(env_indices)
        first = self._add_top_view(env_indices, self._backend.render_observations(env_indices))
        first["goal"] = np.array([mission.goal for mission in missions], object)
        first["mission"] = np.array([mission.text for mission in missions], object)
        return self._frame_stacks.fill(env_indices, first)

    def step(self, env_indices: np.ndarray, actions: np.ndarray) -> Arrays:
        if self._has_interact:  # before the back end renders, so that the frame shows the result
            actions = self._action_ids[actions]
            self._apply_interactions(env_indices, actions)
        step = self._add_top_view(env_indices, self._backend.move_agents(env_indices, actions))
        results = self._score_steps(env_indices, actions)
        step["reward"], step["terminated"], step["truncated"], has_advanced, step["success"] = results
        if not self._has_simple_goals:
            step["subgoal"] = has_advanced
        return self._frame_stacks.push(env_indices, step)

    def _add_top_view(self, env_indices: np.ndarray, observations: Arrays) -> Arrays:
        if "top_view" in self.task.observation_space:
            observations["top_view"] = render_top_view(self.generator.assets, self.state, env_indices)
        return observations

    def get_mission(self, env_index: int) -> Mission:
        return self._episode_sampler.current_missions[env_index]

    def get_world_state(self, env_index: int) -> WorldState:
        return self._episode_sampler.get_world_state(env_index).detach()

    def get_poses(self, env_indices: np.ndarray) -> np.ndarray:
        poses = self.state.pose[env_indices]
        poses[:, 2] = wrap_heading(poses[:, 2])
        return poses.astype(np.float32)

    def locate_goals(self, env_indices: np.ndarray) -> np.ndarray:
        return self.generator.locate_goals(env_indices)

    def get_target_status(self, env_indices: np.ndarray) -> np.ndarray:
        return self._compute_target_status(env_indices)

    def get_slot_names(self, env_index: int) -> list[str]:
        """The name of an inactive slot is arbitrary."""
        return [self.generator.get_object_name(env_index, slot) for slot in range(self.state.mesh_ids.shape[1])]

    def get_target_masks(self, env_indices: np.ndarray) -> np.ndarray:
        """Return [env, slot]: whether each object satisfies the current subgoal."""
        subgoals = self.missions.subgoals[env_indices, self.missions.subgoal_index[env_indices]]
        return unpack_object_masks(subgoals, self.state.mesh_ids.shape[1])

    def get_target_slots(self, env_index: int) -> list[int]:
        return np.flatnonzero(self.get_target_masks(np.array([env_index]))).tolist()

    def expert_action(self, env_indices: np.ndarray) -> np.ndarray:
        action_ids = self._expert.select_actions(env_indices)
        return self._action_ids.searchsorted(action_ids) if self._has_interact else action_ids

    def achieved(self, env_indices: np.ndarray) -> np.ndarray:
        names = np.empty(len(env_indices), object)
        names[:] = ""
        for position in self.missions.outcome[env_indices].nonzero()[0].tolist():
            names[position] = self._get_achieved_name(env_indices.item(position))
        return names

    def _get_achieved_name(self, env_index: int) -> str:
        has_failed = self.missions.outcome.item(env_index) == FAILED
        if self.task.targets and not has_failed:
            return self.get_mission(env_index).goal
        slot = self.missions.reached_objects.item(env_index, self.missions.subgoal_index.item(env_index))
        if slot != NO_INDEX:
            return self.generator.get_object_name(env_index, slot)
        world = self._episode_sampler.get_world_state(env_index)
        return "" if has_failed else world.room_names[world.agent_room]

    def hindsight(self, env_indices: np.ndarray, reward: np.ndarray) -> Arrays:
        """Where wrong objects do not end a `go_to`, the first arrival at each one is relabelled."""
        slots, rewards = self._relabel_steps(env_indices, reward)
        texts = np.full((len(env_indices), 2), "", object)
        for position in np.flatnonzero(slots != NO_INDEX).tolist():
            env_index, missions = env_indices.item(position), self.missions
            completed_count = missions.subgoal_index[env_index] if missions.outcome[env_index] == FAILED else 0
            earlier_slots = missions.reached_objects[env_index, :completed_count].tolist()
            if mission := self.relabel_mission(env_index, earlier_slots, slots.item(position)):
                texts[position] = mission.goal, mission.text
            else:
                slots[position] = NO_INDEX
        return {"goal": texts[:, 0], "mission": texts[:, 1], "target": slots, "rewards": rewards}

    def relabel_mission(self, env_index: int, earlier_slots: list[int], slot: int) -> Mission | None:
        """Return a mission that `slot` completes, after the first subgoals were satisfied at `earlier_slots`."""
        rewards, completed_count = self.generator.params.rewards, len(earlier_slots)
        # After a pick-up, the relabelled rewards follow one object. So they match any other sequence only if they do
        # not depend on the target.
        earlier_actions = [subgoal.action for subgoal in self.get_mission(env_index).subgoals[:completed_count]]
        depends_on_target = rewards.per_metre or math.isnan(rewards.wrong_object)
        if earlier_actions not in ([], ["pick_up"]) and (NO_INDEX in earlier_slots or depends_on_target):
            return None
        if earlier_actions == ["pick_up"] and self.get_mission(env_index).subgoals[1].action != "put_on":
            return None
        return self._episode_sampler.relabel_mission(env_index, [*earlier_slots, slot])

    def compute_shortest_path(self, env_index: int) -> float:
        """Return the metres that remain. Each subgoal is measured from the end of the path to the previous one."""
        total_length, (x, z, _) = 0.0, self.state.pose[env_index]
        for index in range(self.missions.subgoal_index[env_index], len(self.get_mission(env_index).subgoals)):
            params, field = self.generator.get_path_metric(env_index, index)
            subgoal = self.missions.subgoals[env_index, index]
            length, x, z = trace_path(params, self.state, self.plans, env_index, subgoal, field, x, z)
            total_length += length
        return max(total_length, _MIN_PATH_LENGTH)

    def report(self, env_indices: np.ndarray) -> Arrays:
        missions = self.missions
        report = {"achieved": self.achieved(env_indices), "walked": missions.position_history[env_indices, PATH_LENGTH]}
        if self._reports_kinds:
            report["kind"] = np.array([self.get_mission(index).kind for index in env_indices.tolist()], object)
        if missions.visited_cells.size:
            report["right_room"] = missions.target_room_steps[env_indices] / missions.step_count[env_indices]
        return report

    def render_masks(self, env_indices: np.ndarray) -> np.ndarray | None:
        """The current subgoal's objects share one id. Ids index `task.targets` if those name objects, or are slots."""
        if (slots := self._backend.render_masks(env_indices)) is None:
            return None
        if (goal_ids := self.get_goal_mask_ids(env_indices)) is not None:
            object_ids = np.arange(self.state.mesh_ids.shape[1])
        else:
            goal_ids = np.array([self.task.get_goal_id(self.get_mission(index).goal) for index in env_indices.tolist()])
            object_ids = self.generator.get_target_ids(env_indices)
        ids = np.where(self.get_target_masks(env_indices), goal_ids[:, None], object_ids)
        return np.where(slots == NO_INDEX, NO_INDEX, ids[np.arange(len(env_indices))[:, None, None], slots])

    def get_goal_mask_ids(self, env_indices: np.ndarray) -> np.ndarray | None:
        """A subgoal without objects gets an id that no pixel has."""
        if self._has_simple_goals:
            return None
        is_target = self.get_target_masks(env_indices)
        return np.where(is_target.any(axis=1), is_target.argmax(axis=1), is_target.shape[1])

    def render_pictures(self, env_indices: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        if size not in self._cameras:
            self._cameras[size] = BatchedBackend(
                self.generator.assets.with_image_size(size), self.plans, self.state, False
            )
        return self._cameras[size].render_observations(env_indices)["image"]

    def close(self) -> None:
        self._backend.close()
