"""Dead reckoning: the agent's past positions in this episode, estimated from its actions and frames."""

import math

import torch
from torch import Tensor, nn

from lgrl.networks.observation import Observation

UNPERTURBED_IMAGE = "unperturbed_image"  # the key of the true frame, where saliency has changed `image`
_LEFT, _RIGHT, FORWARD = range(3)  # navigation's first actions. Any further action leaves the pose unchanged
_BLOCKED, _START, _STATIONARY = 3, 4, 5  # the other codes in the history of moves, which are not action indices
_HISTORY_LENGTH = 96  # moves
_SECTOR_COUNT = 24
_RING_RADII = (1.2, 3.5, 7.5)  # inner radii, in steps. Nearer positions share one bin
_DECAY = 0.985  # per move, so that older positions have less weight
_COLLISION_GAIN = 4.0  # so that one value is not dominated by the many other features


def _compute_frame_checksums(image: Tensor) -> Tensor:
    """Sums at most 256 values of a stack's newest frame, so that the weighted sum is exact in float32."""
    values = image[..., -3:].flatten(-3)
    samples = values[..., :: values.shape[-1] // 256 + 1].float()
    return (samples * torch.arange(1, samples.shape[-1] + 1, device=samples.device)).sum(dim=-1)


class Odometry(nn.Module):
    """A polar histogram of the agent's past positions, and of the directions in which it was blocked.

    A forward step counts as blocked if the frame does not change, so only frames are needed from the simulator. The
    state is the most recent moves, followed by a checksum of the last frame.
    """

    # The centre bin, each ring's sectors, the blocked steps from this position, and whether the last step was blocked.
    size = 1 + _SECTOR_COUNT * (len(_RING_RADII) + 1) + 1
    state_size = _HISTORY_LENGTH + 1
    weights: Tensor

    def __init__(self, turn_angle: float) -> None:
        """`turn_angle` is the angle of one turn, in radians."""
        super().__init__()
        self.turn_angle = turn_angle
        self.register_buffer("weights", _DECAY ** torch.arange(_HISTORY_LENGTH - 1, -1, -1), persistent=False)

    @torch.no_grad()
    def forward(self, observation: Observation, state: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the features of [sequence, step], or of one step of each sequence, and the next state."""
        shape, sequence_count = observation["is_init"].shape, state.shape[0]
        action, is_init = (
            observation["last_action"].view(sequence_count, -1),
            observation["is_init"].view(sequence_count, -1),
        )
        image = observation.get(UNPERTURBED_IMAGE, observation["image"])
        checksums = _compute_frame_checksums(image).view(sequence_count, -1)
        is_blocked = (action == FORWARD) & (checksums.diff(dim=1, prepend=state[:, -1:]) == 0) & ~is_init
        new_moves = action.masked_fill(action > FORWARD, _STATIONARY).masked_fill(is_blocked, _BLOCKED)
        moves = torch.cat([state[:, :-1], new_moves.masked_fill(is_init, _START)], 1)
        features = torch.cat(
            [self._compute_position_histogram(moves).log1p(), _COLLISION_GAIN * is_blocked[..., None]], dim=-1
        )
        return features.view(*shape, -1), torch.cat([moves[:, -_HISTORY_LENGTH:], checksums[:, -1:]], dim=1)

    def _compute_position_histogram(self, moves: Tensor) -> Tensor:
        """Returns, for each move after the first `_HISTORY_LENGTH`, a polar histogram of the earlier positions."""

        def get_current(values: Tensor) -> Tensor:
            return values[:, _HISTORY_LENGTH:, None]

        def get_history(values: Tensor) -> Tensor:
            return values[:, :-1].unfold(1, _HISTORY_LENGTH, 1)

        def get_offsets(values: Tensor) -> Tensor:
            return get_history(values) - get_current(values)

        heading = self.turn_angle * ((moves == _LEFT).float() - (moves == _RIGHT).float()).cumsum(1)
        x, y = (get_offsets((project(heading) * (moves == FORWARD)).cumsum(1)) for project in (torch.cos, torch.sin))
        squared_distance = x * x + y * y
        is_beyond = [(squared_distance - ring**2).sign().clamp(min=0) for ring in _RING_RADII]
        is_blocked_here = (0.5 - squared_distance).sign().clamp(min=0) * get_history((moves == _BLOCKED).float())
        angle = torch.lerp(y.atan2(x), get_history(heading), is_blocked_here) - get_current(heading)
        # Offset by a quarter sector, as angles are often multiples of half a turn, where rounding would pick the bin.
        sector = (angle * (_SECTOR_COUNT / math.tau) + 0.25).floor()
        sector -= _SECTOR_COUNT * (sector / _SECTOR_COUNT).floor()
        ring = sum(is_beyond[1:]) + len(_RING_RADII) * is_blocked_here
        bins = (is_beyond[0] + is_blocked_here) * (1 + sector + _SECTOR_COUNT * ring)
        is_same_episode = (1 + get_offsets((moves == _START).float().cumsum(1))).clamp(min=0)
        weights = self.weights * is_same_episode
        return weights.new_zeros(*bins.shape[:2], self.size - 1).scatter_add_(-1, bins.long(), weights)
