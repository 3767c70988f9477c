"""A batch of arms, each in its own physics client, with the rewards and endings of the reaching task."""

import numpy as np

from lgrl.envs.arm import floor, layout
from lgrl.envs.arm.layout import FAR, NEAR
from lgrl.envs.arm.physics import Arm
from lgrl.envs.reaching import ReachingSimulator
from lgrl.envs.simulator import NO_INDEX, Arrays
from lgrl.envs.task import Task


class ArmSimulator(ReachingSimulator):
    def __init__(self, task: Task, num_envs: int, floor_colours: np.ndarray | None, shaped: bool) -> None:
        super().__init__(task, num_envs)
        self._floor_colours, self._shaped = floor_colours, shaped
        self._arms = [Arm(list(task.targets), task.image_size) for _ in range(num_envs)]
        cameras = {key: camera for key, camera in layout.CAMERAS.items() if key in task.observation_space}
        self._floor_renderers = {key: floor.FloorRenderer(task.image_size, camera) for key, camera in cameras.items()}
        self._floor_images = {key: np.zeros((num_envs, *task.image_size, 3), np.uint8) for key in cameras}
        self._angles = np.zeros((num_envs, len(layout.JOINTS)), np.float32)
        self._step_counts, self._contact_counts = np.zeros((2, num_envs), int)
        # The distance from the tip to each box, and its decrease in the latest step.
        self._distances, self._progress = np.zeros((2, num_envs, len(task.targets)))
        self.boxes = np.zeros((num_envs, len(task.targets), 3))  # for scripts and tests: not observed by agents

    def reset_episodes(self, env_indices: np.ndarray, seeds: np.ndarray, goal_ids: np.ndarray) -> Arrays:
        self._step_counts[env_indices] = 0
        for env_index, seed in zip(env_indices, seeds, strict=True):
            rng = np.random.default_rng(seed)
            self.boxes[env_index] = layout.sample_box_centres(rng, len(self.task.targets))
            self._arms[env_index].reset(
                layout.REST_ANGLES + rng.uniform(-1, 1, 3) * layout.REST_JITTER, self.boxes[env_index]
            )
            self._angles[env_index] = self._arms[env_index].joints
            pattern = None if self._floor_colours is None else floor.sample_pattern(rng, self._floor_colours)
            for key, renderer in self._floor_renderers.items():
                self._floor_images[key][env_index] = renderer.render_pattern(pattern)
        self._distances[env_indices] = self._compute_box_distances(env_indices)
        return self._render_observations(env_indices)

    def step_physics(self, env_indices: np.ndarray, actions: np.ndarray) -> tuple[Arrays, np.ndarray]:
        target_angles = self._angles[env_indices] + layout.JOINT_STEP * actions.clip(-1, 1)
        target_angles = target_angles.clip(layout.JOINT_LOW, layout.JOINT_HIGH)
        reached = np.full(len(env_indices), NO_INDEX)
        for index, env_index in enumerate(env_indices):
            if touched_boxes := self._arms[env_index].drive_motors(target_angles[index]):
                # Touching a wrong box fails, even together with the goal.
                reached[index] = min(touched_boxes, key=self._goal_ids[env_index].__eq__)
            self._angles[env_index], self._contact_counts[env_index] = self._arms[env_index].joints, len(touched_boxes)
        terminated = reached != NO_INDEX
        reward = layout.STEP_REWARD + terminated * np.where(
            reached == self._goal_ids[env_indices], layout.GOAL_REWARD, layout.WRONG_BOX_REWARD
        )
        if self._shaped:
            distances = self._compute_box_distances(env_indices)
            self._progress[env_indices] = self._distances[env_indices] - distances
            self._distances[env_indices] = distances
            reward += layout.REWARD_PER_METRE * self._progress[env_indices, self._goal_ids[env_indices]]
        self._step_counts[env_indices] += 1
        truncated = ~terminated & (self._step_counts[env_indices] >= layout.MAX_STEPS)
        outcome = {"reward": reward, "terminated": terminated, "truncated": truncated}
        return self._render_observations(env_indices) | outcome, reached

    def compute_rewards_by_target(self, env_indices: np.ndarray, reward: np.ndarray) -> np.ndarray:
        progress, goal_ids = self._progress[env_indices], self._goal_ids[env_indices]
        rewards = reward[:, None] + layout.REWARD_PER_METRE * (
            progress - self._progress[env_indices, goal_ids][:, None]
        )
        wrong_ids = np.where(self._reached_ids[env_indices] == goal_ids, NO_INDEX, self._reached_ids[env_indices])
        is_wrong = np.arange(progress.shape[1]) == wrong_ids[:, None]
        return rewards + is_wrong * (layout.GOAL_REWARD - layout.WRONG_BOX_REWARD)

    def get_fulfilled_missions(self, env_indices: np.ndarray) -> list[tuple[str, str]]:
        """Touching two boxes fails under any mission."""
        pairs = zip(super().get_fulfilled_missions(env_indices), self._contact_counts[env_indices], strict=True)
        return [mission if count == 1 else ("", "") for mission, count in pairs]

    def expert_action(self, env_indices: np.ndarray) -> np.ndarray:
        boxes = self.boxes[env_indices, self._goal_ids[env_indices]]
        return np.array(
            list(map(layout.compute_expert_action, self._angles[env_indices], boxes, strict=True)), np.float32
        )

    def render_masks(self, env_indices: np.ndarray) -> np.ndarray:
        return np.stack([self._arms[env_index].render_mask() for env_index in env_indices])

    def _compute_box_distances(self, env_indices: np.ndarray) -> np.ndarray:
        tips = np.reshape([self._arms[env_index].tip for env_index in env_indices], (-1, 1, 3))
        return np.linalg.norm(tips - self.boxes[env_indices], axis=2)

    def _render_observations(self, env_indices: np.ndarray) -> Arrays:
        observation = {key: images[env_indices] for key, images in self._floor_images.items()}
        if "depth" in self.task.observation_space:
            observation["depth"] = np.repeat(self._floor_renderers["image"].depth[None], len(env_indices), axis=0)
        for index, env_index in enumerate(env_indices):
            for key in self._floor_renderers:
                with_depth = key == "image" and "depth" in observation
                colours, depths, bodies = self._arms[env_index].render_camera(key, with_depth)
                foreground = np.flatnonzero(bodies >= 0)  # the floor fills most pixels
                observation[key][index].reshape(-1, 3)[foreground] = colours[foreground]
                if with_depth:
                    observation["depth"][index].flat[foreground] = (
                        FAR * NEAR / (FAR - (FAR - NEAR) * depths[foreground])
                    )
        return observation | {"state": self._angles[env_indices]}

    def close(self) -> None:
        while self._arms:
            self._arms.pop().close()
