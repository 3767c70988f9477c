"""Training state other than weights, which a run needs in order to resume exactly."""

from typing import Any, ClassVar

State = dict[str, Any]  # tensors and plain data only, as it is loaded without pickle


class Resumable:
    """A mixin for agents and methods, whose PyTorch `state_dict` holds only their weights."""

    progress_fields: ClassVar[tuple[str, ...]] = ()  # the attributes that `training_state_dict` saves

    def training_state_dict(self) -> State:
        """Return the small state, which is saved in last.ckpt at every validation."""
        return {name: getattr(self, name) for name in self.progress_fields}

    def load_training_state_dict(self, state: State) -> None:
        for name in self.progress_fields:
            setattr(self, name, state[name])

    def experience(self) -> State:
        """Return large state that can be collected again. It is saved only when a run stops cleanly."""
        return {}

    def recall(self, experience: State) -> None:
        """Load the result of `experience`. It is called after `load_training_state_dict`."""

    def experience_bytes(self) -> int:
        """Return the maximum size of `experience`, in bytes."""
        return 0
