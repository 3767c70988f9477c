"""The batch that agents and methods learn from."""

from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor

NEXT = "next_"
HINDSIGHT = "hindsight_"  # the prefix of the keys from a simulator's `hindsight`
DERIVED_MISSION_KEYS = ("mission_index", "mission", "mission_tokens", "goal_embedding")  # from `mission_id`


class Steps(TensorDict):
    """A TensorDict of consecutive steps, [sequence, step, ...]. A sequence may span several episodes.

    A key can be read as an attribute, except for `depth`, which TensorDict defines. These keys always exist:

    - each observation key, and its next value with the prefix `next_`. At an episode's end, that is the final one;
    - if the task has missions, `mission_id` and `mission_index`. If a method reads vectors, also `mission` or
      `mission_tokens`, whichever the network reads;
    - `goal`, an integer id;
    - `last_action`, `is_init`, and `memory` as it was before the step;
    - `action`, `reward`, `terminated`, `truncated`, `done` and `success`;
    - `episode_return` and `episode_length`, up to and including the step;
    - `valid`, which is false where replay holds only an episode's final frame, with no action taken from it, and
      in the padding of relabelled steps.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or (values := self.get(name, None)) is None:
            raise AttributeError(name)
        return values

    @property
    def on_policy_mask(self) -> Tensor:
        """True at the valid steps whose action the agent itself chose."""
        return self["valid"] if (guided := self.get("guided", None)) is None else self["valid"] & ~guided

    def mean(self, values_per_step: Tensor) -> Tensor:
        """Returns the mean of `values_per_step` over the valid steps."""
        valid = self["valid"]
        return (values_per_step * valid).sum() / valid.sum().clamp(min=1)

    def sample_indices(self, count: int) -> tuple[Tensor, ...]:
        """Returns an index of at most `count` steps, sampled without replacement."""
        return torch.unravel_index(torch.randperm(self.numel(), device=self["valid"].device)[:count], self.batch_size)

    def select_sequences(self, indices: Tensor) -> Steps:
        """As `steps[indices]`, but `index_select` copies whole frames, several times faster than indexing does."""
        selected = {key: values.index_select(0, indices.to(values.device)) for key, values in self.items()}
        return Steps(selected, (len(indices), *self.batch_size[1:]))

    def concatenate(self, relabelled: Steps) -> Steps:
        """Appends `relabelled`, sequences of the same length. The key `relabelled` is True for them."""
        combined = {key: torch.cat([values, relabelled[key].to(values.device)]) for key, values in self.items()}
        combined["relabelled"] = torch.ones_like(combined["valid"])
        combined["relabelled"][: len(self)] = False
        return Steps(combined, combined["valid"].shape)

    def drop_derived_mission_keys(self) -> Steps:
        """For steps that outlive their batch. `Missions` can add those keys again."""
        return Steps({key: values for key, values in self.items() if key not in DERIVED_MISSION_KEYS}, self.batch_size)

    def drop_next_keys(self) -> Steps:
        return Steps({key: values for key, values in self.items() if not key.startswith(NEXT)}, self.batch_size)

    def get_next_step(self) -> Steps:
        """Returns the step that follows each step, with the `next_` prefix removed from its keys."""
        next_values = {key.removeprefix(NEXT): values for key, values in self.items() if key.startswith(NEXT)}
        next_values |= {"last_action": self["action"], "is_init": torch.zeros_like(self["is_init"])}
        return Steps(
            {key: next_values.get(key, values) for key, values in self.items() if not key.startswith(NEXT)},
            self.batch_size,
        )
