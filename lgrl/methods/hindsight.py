"""Hindsight (Andrychowicz et al., 2017): an episode that reached a wrong target is a success for another mission."""

import torch
from torch import Tensor

from lgrl.data import Steps
from lgrl.data.steps import HINDSIGHT
from lgrl.envs.simulator import NO_INDEX
from lgrl.errors import require_positive
from lgrl.methods.method import Method
from lgrl.networks.shapes import copy_rows, resolve_size, select_indices
from lgrl.resumable import State


class Hindsight(Method):
    """Relabels such episodes with that mission and its rewards, for the agent and for GACE.

    Args:
        horizon: The maximum number of steps that are kept from the end of an episode.
    """

    privileged = ("hindsight",)
    is_capturable = True

    def __init__(self, horizon: int = 16) -> None:
        super().__init__()
        require_positive(horizon=horizon)
        self.horizon = horizon
        self._ring_buffers: dict[str, Tensor] = {}  # each environment's latest steps, [environment, slot, ...]
        self._written_steps = torch.zeros((), dtype=torch.int64)

    def experience(self) -> State:
        return {"rings": self._ring_buffers, "written": int(self._written_steps)}

    def recall(self, experience: State) -> None:
        self._ring_buffers, self._written_steps = experience["rings"], torch.tensor(experience["written"])

    def _write_to_ring_buffers(self, steps: Steps) -> int:
        """Returns the number of steps in a ring buffer."""
        num_envs, length = steps.shape
        ring_size = self.horizon + length
        if not self._ring_buffers or self._ring_buffers["done"].shape != (num_envs, ring_size):
            self._ring_buffers = {
                key: values.new_zeros(num_envs, ring_size, *values.shape[2:]) for key, values in steps.items()
            }
            self._written_steps.zero_()
        device = steps.done.device
        self._written_steps = self._written_steps.to(device)
        slots = (self._written_steps + torch.arange(length, device=device)) % ring_size
        rows = (ring_size * torch.arange(num_envs, device=device)[:, None] + slots).flatten()
        for key, ring in self._ring_buffers.items():
            ring = self._ring_buffers[key] = ring.to(device)
            copy_rows(ring.flatten(0, 1), rows, steps[key].flatten(0, 1))
        self._written_steps += length
        return ring_size

    def relabel(self, steps: Steps) -> Steps | None:
        """Returns at most as many steps as the ring buffers hold, by dropping the first episodes."""
        ring_size = self._write_to_ring_buffers(steps.drop_derived_mission_keys())
        num_envs, length = steps.shape
        reached_other_target = steps[HINDSIGHT + "target"] != NO_INDEX
        self.metrics.add("per_1000_steps", 1000 * reached_other_target)
        step_indices, is_episode = select_indices(reached_other_target)
        if not len(step_indices):
            return None
        env_indices, end_times = step_indices // length, step_indices % length + self._written_steps - length
        lengths = steps.episode_length.flatten()[step_indices].clamp(max=self.horizon).minimum(end_times + 1)
        episode_indices, steps_to_end, valid = _pack_episodes(lengths * is_episode, num_envs * ring_size)

        ring_starts, end_times = env_indices[episode_indices] * ring_size, end_times[episode_indices]
        slots, end_slots = ring_starts + (end_times - steps_to_end) % ring_size, ring_starts + end_times % ring_size
        rings = {key: ring.flatten(0, 1) for key, ring in self._ring_buffers.items()}
        episodes = {key: ring.index_select(0, slots) for key, ring in rings.items()}
        for key in ("mission_id", "goal"):
            episodes[key] = torch.where(valid, rings[HINDSIGHT + key][end_slots], steps[key][0, 0])
        targets = rings[HINDSIGHT + "target"][end_slots].clamp(min=0)  # padding may have none
        episodes["reward"] = episodes[HINDSIGHT + "rewards"].gather(1, targets[:, None])[:, 0]
        episodes |= dict.fromkeys(("success", "terminated", "done"), valid & (steps_to_end == 0))
        episodes["is_init"] = ~valid | (steps_to_end == lengths[episode_indices] - 1)
        episodes["truncated"], episodes["valid"] = torch.zeros_like(valid), valid
        return Steps({key: values[None] for key, values in episodes.items()}, (1, len(valid)))


def _pack_episodes(lengths: Tensor, capacity: int) -> tuple[Tensor, Tensor, Tensor]:
    """Concatenates the last episodes that fit into `capacity` steps, with any padding before them.

    Returns each step's index into `lengths`, its distance from its episode's last step, and whether it is valid.
    """
    lengths = lengths * (lengths.sum() - lengths.cumsum(0) + lengths <= capacity)
    ends = lengths.cumsum(0)
    size = resolve_size(ends[-1], capacity)
    positions = torch.arange(size, device=ends.device) - size + ends[-1]  # negative in the padding
    episode_indices, valid = torch.searchsorted(ends, positions, right=True), positions >= 0
    return episode_indices, (ends[episode_indices] - 1 - positions) * valid, valid
