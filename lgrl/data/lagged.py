"""Collects each rollout with the weights from a fixed point in the updates on the previous rollout.

That policy lag lets `overlap.py` collect while the learner updates. A run that cannot fork gets the same lag in one
process, so that it is trained like the runs that it is compared with.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from lgrl.data.collection import RolloutCollector
from lgrl.data.steps import Steps
from lgrl.networks.batch_splitter import BatchSplitter
from lgrl.resumable import State


class LaggedCollector:
    """A request holds the weights, step count and seed of one rollout. It is saved, so a resumed run repeats it."""

    batch_splitter: BatchSplitter | None = None

    def __init__(self, policy: Any, state: State | None) -> None:
        self._policy = policy
        self.seconds = {"simulate": 0.0, "act": 0.0}  # of the latest rollout
        policy.overlap = self
        self._request: State | None = (state or {}).get("request") or self._create_request()
        self._submit_request(self._request)

    def _get_weights(self) -> Mapping[str, Tensor]:
        """Returns the tensors that a request copies."""
        raise NotImplementedError

    def _submit_request(self, request: State) -> None:
        """Called once for each request, as soon as it exists."""

    def _get_rollout(self, request: State) -> Steps:
        raise NotImplementedError

    def _get_collector_state(self) -> State | None:
        """Returns the state of the `RolloutCollector` after the last rollout that `collect_rollout` returned."""
        raise NotImplementedError

    def get_mission_ids(self) -> list[Tensor]:
        """Returns the mission ids of the episodes that run in this process."""
        return []

    def _create_request(self) -> State:
        return {
            "weights": {name: weight.detach().clone() for name, weight in self._get_weights().items()},
            "env_steps": self._policy.env_steps,
            "seed": int(torch.randint(2**62, ())),
        }

    def prefetch_rollout(self) -> State:
        """Returns the request for the next rollout. If there is none yet, submits one with the current weights."""
        if self._request is None:
            self._request = self._create_request()
            self._submit_request(self._request)
        return self._request

    def collect_rollout(self) -> Steps:
        steps, self._request = self._get_rollout(self.prefetch_rollout()), None
        if not self._policy.starts_collection:
            self.prefetch_rollout()
        return steps

    def state_dict(self) -> State | None:
        state = self._get_collector_state()
        return state | {"request": self._request} if state else None

    def close(self) -> None:
        self._policy.overlap = None


class InProcessLaggedCollector(LaggedCollector):
    """Collects when the rollout is needed, so any state that a method keeps besides its parameters stays valid."""

    def __init__(self, collector: RolloutCollector, policy: Any, state: State | None) -> None:
        self._collector = collector
        super().__init__(policy, state)

    def _get_weights(self) -> Mapping[str, Tensor]:
        return {name: weight for name, weight in self._policy.named_parameters() if weight.requires_grad}

    def _get_rollout(self, request: State) -> Steps:
        with self._apply_request(request):
            steps = self._collector.collect_rollout()
        self.seconds = self._collector.seconds
        return steps

    @contextmanager
    def _apply_request(self, request: State) -> Iterator[None]:
        policy, lagged_weights = self._policy, request["weights"]
        parameters = {name: weight for name, weight in self._get_weights().items() if name in lagged_weights}
        current_weights, env_steps = {name: weight.data for name, weight in parameters.items()}, policy.env_steps
        try:
            for name, parameter in parameters.items():
                parameter.data = lagged_weights[name]
            policy.env_steps = request["env_steps"]
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(request["seed"])
                yield
        finally:
            for name, parameter in parameters.items():
                parameter.data = current_weights[name]
            policy.env_steps = env_steps

    def get_mission_ids(self) -> list[Tensor]:
        return self._collector.get_mission_ids()

    def _get_collector_state(self) -> State:
        return self._collector.state_dict()

    def close(self) -> None:
        super().close()
        self._collector.close()
