"""Gymnasium wrappers, for training other libraries' agents in lgrl's environments."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Env, ObservationWrapper, spaces

from lgrl.envs.mission_space import make_default_encoder
from lgrl.envs.task import Task
from lgrl.goals import GoalEncoder, GoalVectors, VectorsEncoder


class MissionVector(ObservationWrapper[dict[str, Any], Any, dict[str, Any]]):
    """Replaces the mission's text by the vector that lgrl's agents receive. Each text is encoded once."""

    def __init__(self, env: Env[dict[str, Any], Any], encoder: GoalEncoder | None = None) -> None:
        """`encoder` defaults to the built-in vectors, or to the sentence encoder if the task generates its missions."""
        super().__init__(env)
        task = getattr(env.unwrapped, "task", None)
        self._encoder = encoder or (make_default_encoder(task) if isinstance(task, Task) else VectorsEncoder())
        self._encoder.prepare(targets := getattr(task, "targets", {}))
        (vector,) = self._vectors.get_pooled_vectors([next(iter(targets.values()), None) or env.reset()[0]["mission"]])
        assert isinstance(env.observation_space, spaces.Dict)
        mission_space = spaces.Box(-1, 1, vector.shape, np.float32)
        self.observation_space = spaces.Dict(dict(env.observation_space.spaces) | {"mission": mission_space})

    @cached_property
    def _vectors(self) -> GoalVectors:
        encoder = self._encoder
        return GoalVectors(encoder.space, lambda: encoder)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the cache of vectors, which cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_vectors"}

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        return observation | {"mission": self._vectors.get_pooled_vectors([observation["mission"]])[0]}
