"""Instantiates a run's components from its config."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from lightning import Callback

from lgrl.agents import Agent
from lgrl.config import Config, import_class, instantiate_block, read_encoder_block
from lgrl.data import Replay, Rollouts
from lgrl.envs.task import Task
from lgrl.errors import UserError
from lgrl.goals import GoalEncoder, GoalVectors, encode_goals
from lgrl.methods import Method
from lgrl.networks import Network
from lgrl.runs.checkpoint import Checkpoint
from lgrl.runs.directory import open_stored_config

# For each kind of component: its base class, and the constructor arguments that `build` supplies and users cannot set.
KINDS: dict[str, tuple[type, set[str]]] = {
    "task": (Task, {"goals", "backend"}),
    "encoder": (GoalEncoder, set()),
    "network": (Network, {"task", "goal_vectors"}),
    "model": (Agent, {"task", "network", "methods"}),
    "data": (Rollouts, {"task", "policy", "seed"}),
    "curriculum": (Callback, {"run", "prior", "checkpointer"}),
    "methods": (Method, set()),
}


@dataclass
class Run:
    config: Config
    task: Task
    agent: Agent
    data: Rollouts
    encoder: Callable[[], GoalEncoder]  # loads it on the first call
    mastered: Sequence[str] = ()  # the goals that the loaded checkpoint has mastered
    trust: Collection[str] = ()  # the packages that stored configs may import

    def load_encoder(self, source: str | None) -> GoalEncoder:
        """Return the encoder of the preset or config file `source`, or for None the run's own."""
        if source is None:
            return self.encoder()
        return instantiate_component(
            "encoder", read_encoder_block(source, partial(open_stored_config, trust=self.trust, needs_encoder=True))
        )


def get_component_class(key: str, block: Config) -> Any:
    return import_class(key, block, KINDS[key.partition(".")[0]][0])


def instantiate_component(key: str, block: Config, **dependencies: Any) -> Any:
    return instantiate_block(key, block, KINDS[key.partition(".")[0]][0], **dependencies)


def build_run(config: Config, task: Task, stored: Checkpoint | None = None) -> Run:
    """With a `stored` checkpoint, the encoder is loaded only for instructions that it lacks. Weights are not loaded."""

    @cache
    def load_encoder() -> GoalEncoder:
        instance: GoalEncoder = instantiate_component("encoder", config["encoder"])
        if goal_vectors is not None and goal_vectors.checkpoint_texts:
            goal_vectors.require_same_space(instance, task.targets, "The agent")
        return instance

    goal_vectors: GoalVectors | None = None
    if stored is not None and stored.space is not None:
        goal_vectors = GoalVectors(stored.space, load_encoder, stored.vocabulary, stored.token_vocabulary)
    elif task.has_missions:
        if not (task.targets or load_encoder().has_meaning):
            raise UserError(f"{load_encoder().space} vectors need all missions beforehand. Use -c encoder/sentence.")
        goal_vectors = encode_goals(load_encoder(), task.targets, task.goals)
    network = instantiate_component("network", config["network"], task=task, goal_vectors=goal_vectors)
    methods = {name: instantiate_component(f"methods.{name}", block) for name, block in config["methods"].items()}
    agent = instantiate_component("model", config["model"], task=task, network=network, methods=methods)
    data = instantiate_component("data", config["data"], task=task, policy=agent, seed=config["seed"])
    if agent.replays != isinstance(data, Replay):
        data_class = Replay if agent.replays else Rollouts
        raise UserError(
            f"{type(agent).__name__} learns from lgrl.data.{data_class.__name__}. Choose it with -c agent/NAME."
        )
    return Run(config, task, agent, data, load_encoder)
