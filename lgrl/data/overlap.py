"""Collects the next rollout in a second process, while the learner updates on the previous one.

TorchRL's asynchronous collectors take whichever weights have arrived, so no run could be repeated or resumed. Here the
policy lag is fixed, as `lagged.py` describes.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch

from lgrl.cores import count_usable_cores
from lgrl.data import forked
from lgrl.data.collection import RolloutCollector
from lgrl.data.lagged import LaggedCollector
from lgrl.data.policy import GreedyActor
from lgrl.data.steps import Steps
from lgrl.envs.episodes import Actor, EpisodeSet, Results
from lgrl.envs.task import Task
from lgrl.networks.batch_splitter import BatchSplitter, can_split_batch
from lgrl.resumable import State


def get_core_count() -> int:
    return min(count_usable_cores(), torch.get_num_threads())


def has_spare_core() -> bool:
    return forked.IS_SUPPORTED and get_core_count() > 1


def can_fork(parts: Iterable[object]) -> bool:
    """Only weights are sent to the second process. A user's class may have other state, so it must set `overlaps`."""

    def allows_fork(part: object) -> bool:
        declared = getattr(part, "overlaps", None)
        package = type(part).__module__.partition(".")[0]
        return package in ("lgrl", "torch", "lightning") if declared is None else declared

    return all(map(allows_fork, parts))


class OverlappedCollector(LaggedCollector):
    """`seconds` is the learner's waiting time, split in proportion to the second process's phases."""

    def __init__(
        self, create_collector: Callable[[], RolloutCollector], task: Task, policy: Any, state: State | None
    ) -> None:
        self._create_collector, self._task, self._policy, self._state = create_collector, task, policy, state
        # Acting never reads a target network.
        named_tensors = chain(policy.named_parameters(), policy.named_buffers())
        self._weights = {name: tensor.detach() for name, tensor in named_tensors if not name.startswith("target_")}
        self._process = forked.WorkerProcess(self._create_request_handler)
        self._original_thread_count = torch.get_num_threads()
        # Torch's threads spin while they wait, so they must not use the collector's core. Two cores leave one.
        self.batch_splitter = (
            BatchSplitter(policy.parameters()) if get_core_count() == 2 and can_split_batch(policy.network) else None
        )
        torch.set_num_threads(get_core_count() - 1)
        self._response: Any = None
        super().__init__(policy, state)

    def _get_weights(self) -> Mapping[str, torch.Tensor]:
        return self._weights

    def _submit_request(self, request: State) -> None:
        self._process.send_request(request | {"weights": _to_arrays(request["weights"])})

    def _wait_for_rollout(self) -> Any:
        self.prefetch_rollout()
        self._response = self._response or self._process.receive_response()
        return self._response

    def _get_rollout(self, request: State) -> Steps:
        start_time = time.perf_counter()
        (arrays, instructions, self._state, seconds), self._response = self._wait_for_rollout(), None
        wait_seconds = time.perf_counter() - start_time
        self.seconds = {
            name: wait_seconds * phase_seconds / sum(seconds.values()) for name, phase_seconds in seconds.items()
        }
        steps = Steps(_to_tensors(arrays), arrays["done"].shape)
        if missions := self._policy.missions:
            missions.register_instructions(instructions)
            missions.add_texts(text for _, text in instructions)
        return steps

    def _get_collector_state(self) -> State | None:
        return self._state

    def play(self, episodes: EpisodeSet, actor: Actor) -> Results:
        """Each process plays half. `actor` must be the policy's `GreedyActor`."""
        self._wait_for_rollout()
        halves = np.array_split(np.arange(len(episodes)), 2)
        local_episodes, remote_episodes = map(episodes.select_episodes, halves)
        self._submit_request(
            {
                "weights": self._weights,
                "episodes": (remote_episodes.seeds, remote_episodes.goals, remote_episodes.instructions),
            }
        )
        results = local_episodes.play(actor), Results(remote_episodes, *self._process.receive_response())
        return Results.merge_parts(episodes, list(zip(halves, results, strict=True)))

    def close(self) -> None:
        super().close()
        if self.batch_splitter:
            self.batch_splitter.close()
        self._process.close()
        torch.set_num_threads(self._original_thread_count)

    @contextmanager
    def _create_request_handler(self) -> Iterator[Callable[[State], Any]]:
        torch.set_num_threads(1)  # OpenMP's thread pool is not fork-safe
        policy = self._policy.eval()

        def handle_request(request: State) -> Any:
            for name, values in request["weights"].items():
                self._weights[name].numpy()[...] = values
            if "episodes" in request:
                results = EpisodeSet(self._task, *request["episodes"]).play(GreedyActor(policy))
                return results.actions, results.reward, results.final
            policy.env_steps = request["env_steps"]
            torch.manual_seed(request["seed"])
            if missions := policy.missions:
                missions.release_unused_rows(collector.get_mission_ids)
            steps = collector.collect_rollout()
            mission_ids = _get_distinct_mission_ids(steps).tolist() if missions else []
            instructions = missions.get_registered_instructions(mission_ids) if missions else []
            return _to_arrays(steps), instructions, collector.state_dict(), collector.seconds

        with closing(self._task), closing(self._create_collector()) as collector:
            yield handle_request


@dataclass
class SharedEpisodes(EpisodeSet):
    """Validation episodes that are split with the second process, which would otherwise be idle."""

    collector: OverlappedCollector | None = None

    def play(self, actor: Actor, *arguments: Any, **callbacks: Any) -> Results:
        episodes = EpisodeSet(self.task, self.seeds, self.goals, self.instructions)
        if self.collector and len(self) > 1:
            return self.collector.play(episodes, actor)
        return episodes.play(actor, *arguments, **callbacks)


def _to_arrays(tensors: Any) -> dict[str, np.ndarray]:
    """Arrays are pickled without a copy, unlike tensors."""
    return {key: values.contiguous().numpy() for key, values in tensors.items()}


def _to_tensors(arrays: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {key: torch.from_numpy(values) for key, values in arrays.items()}


def _get_distinct_mission_ids(steps: Steps) -> torch.Tensor:
    ids = torch.cat([values.flatten() for key, values in steps.items() if key.endswith("mission_id")]).unique()
    return ids[ids != 0]  # `hindsight_mission_id` is 0 at a step that has none
