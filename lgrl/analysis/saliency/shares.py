"""The fractions of the attribution on the goal, on other targets and on the background."""

from typing import NamedTuple

import numpy as np

from lgrl.analysis.saliency.recording import RecordedEpisodes
from lgrl.envs.simulator import NO_INDEX

REGIONS = ("goal", "other targets", "background")
_BOOTSTRAP_SAMPLE_COUNT = 2000


class Estimate(NamedTuple):
    mean: float
    low: float  # of the 95% interval
    high: float


class Share(NamedTuple):
    frames: str  # the name of the subset of frames
    episodes: int
    region: str
    attribution: Estimate
    pixels: Estimate


def get_region_masks(recording: RecordedEpisodes) -> np.ndarray:
    """Returns a boolean mask for each of `REGIONS`, [frame, region, height, width]."""
    assert recording.mask is not None
    goal, background = recording.mask == recording.goal_mask_id[:, None, None], recording.mask == NO_INDEX
    return np.stack([goal, ~goal & ~background, background], axis=1)


def compute_region_shares(recording: RecordedEpisodes, magnitudes: np.ndarray) -> list[Share]:
    """Averages over each episode's frames, and then over episodes. Frames with zero attribution are excluded."""
    region_masks, total = get_region_masks(recording), magnitudes.sum(axis=(1, 2))
    pixels = region_masks.mean(axis=(2, 3))
    attribution = np.einsum("frhw,fhw->fr", region_masks, magnitudes) / np.maximum(total, 1e-30)[:, None]
    shares = []
    for name, is_included in (
        ("all", total > 0),
        ("goal and another in view", (total > 0) & pixels[:, :2].all(axis=1)),
    ):
        episodes = [
            is_included & (recording.episode == episode) for episode in np.unique(recording.episode[is_included])
        ]
        for index, region in enumerate(REGIONS if episodes else ()):
            means = (
                np.array([values[frames, index].mean() for frames in episodes]) for values in (attribution, pixels)
            )
            shares.append(Share(name, len(episodes), region, *map(_estimate_mean, means)))
    return shares


def _estimate_mean(episode_means: np.ndarray) -> Estimate:
    """Returns the mean and its bootstrap interval. Episodes are resampled, as their frames are correlated."""
    rng = np.random.default_rng(0)
    means = [rng.choice(episode_means, len(episode_means)).mean() for _ in range(_BOOTSTRAP_SAMPLE_COUNT)]
    return Estimate(float(episode_means.mean()), *np.quantile(means, [0.025, 0.975]).tolist())
