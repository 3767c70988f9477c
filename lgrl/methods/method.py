"""The hooks through which a method takes part in training. Each does nothing by default."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from lgrl.data import Missions, Steps
from lgrl.envs.task import Task
from lgrl.goals import GoalEncoder
from lgrl.methods.prior import Prior
from lgrl.methods.running_means import RunningMeans
from lgrl.networks import Network, Observation
from lgrl.resumable import Resumable


@dataclass(frozen=True)
class Host:
    """The components that `Method.setup` receives."""

    task: Task
    network: Network
    missions: Missions | None  # encodes sentences for the network, if the task has missions
    agent: nn.Module  # whose `head` is added after the methods are set up
    epsilon_greedy: bool  # whether the agent calls `explore`
    preceding_methods: Mapping[str, Method]  # those that were set up before this one


class Method(nn.Module, Resumable):
    """Its parameters are trained with the network's and saved with the run. `Resumable` saves any other state."""

    privileged: tuple[str, ...] = ()  # the privileged batch keys that it needs, such as `expert_action`
    # Whether its hooks read `mission` or `mission_tokens`. By default, they do if its class is not one of lgrl's.
    reads_mission_vectors: bool | None = None
    schedule_settings: tuple[str, ...] = ()  # its settings in environment steps that `lgrl fit` scales with --steps
    # Whether a CUDA graph can replay its hooks: they read no tensor's values and no Python value that changes, and they
    # update all state in place. A subclass must declare it again.
    is_capturable = False
    needs_prior = False
    needs_one_device = False

    def __init__(self) -> None:
        super().__init__()
        self.metrics = RunningMeans()
        self.env_steps = 0  # the run's step count over all ranks, which the agent updates

    def setup(self, host: Host) -> None:
        """Builds its layers or changes the network's. Raises `UserError` if it cannot run on `host`."""

    def observe(self, steps: Steps) -> None:
        """Receives each new step once, before any update on it. Sequence n continues that of the previous call."""

    def relabel(self, steps: Steps) -> Steps | None:
        """Receives each new rollout once. May return whole episodes for the agent to learn from as well.

        They are concatenated into one sequence, [1, step], with the rollout's keys but without the missions' vectors.
        Padding, where `valid` is False, may come before them.
        """
        return None

    def observe_relabelled(self, episodes: Steps) -> None:
        """Receives the `episodes` that any method's `relabel` returned."""

    def compute_intrinsic_reward(self, steps: Steps) -> Tensor | None:
        """Returns a bonus for each of `steps`, in the task's reward units. It is added only to the learner's reward.

        It is called without gradients: on each rollout, or with replay on each sampled batch.
        """
        return None

    def augment(self, image: Tensor) -> Tensor:
        """Returns the augmented frames of a training batch, [sequence, step, height, width, channel]."""
        return image

    def loss(self, steps: Steps, features: Tensor) -> Tensor | None:
        """Returns a term to add to the agent's loss. `features` are the image features of `steps`."""
        return None

    def extra_frames(self) -> Tensor | None:
        """At each update: may return frames of its own, [frame, height, width, channel], for `extra_frames_loss`.

        The agent can encode them together with the batch, which is faster than a separate forward pass.
        """
        return None

    def extra_frames_loss(self, features: Tensor) -> Tensor:
        """Returns a term to add to the agent's loss, given the `features` of the latest `extra_frames`."""
        raise NotImplementedError

    def policy_loss(self, steps: Steps, output: Tensor) -> Tensor | None:
        """Like `loss`, given the network's `output` for `steps`, which the agent's heads read."""
        return None

    def after_update(self) -> None:
        """Runs after each step of the optimiser."""

    def explore(self, observation: Observation, action: Tensor, exploring: Tensor) -> Tensor:
        """For ε-greedy agents, at every training step: may replace actions, which are random where `exploring`."""
        return action

    def guide(self, observation: Observation) -> tuple[Tensor, Tensor] | None:
        """At every training step of any agent: may return actions, and a mask of the environments that take them.

        Those steps are marked `guided`, and PPO's policy and value losses exclude them. Return them always or never.
        """
        return None

    def get_mission_ids(self) -> Tensor | None:
        """Returns the mission ids that it stores between batches, so that their instructions stay in the table."""
        return None

    def use_prior(self, prior: Prior, load_encoder: Callable[[str | None], GoalEncoder]) -> str:
        """Called once before training if `needs_prior` is set. Returns a message to print.

        `load_encoder` returns the encoder of a preset or config file, or for None the run's own.
        """
        return ""

    def on_stage_start(self, mastered: Sequence[str], new: str) -> None:
        """Called when a curriculum stage starts, in which the agent learns the goal `new` and retains `mastered`."""

    def on_review_start(self) -> None:
        """Called when the stage's new goal has passed validation, and training returns to the earlier goals."""

    def compute_goal_score(self, image: Tensor, goal: Tensor, observation: Observation) -> Tensor | None:
        """For saliency: returns the discriminator's score of each frame as a state of `goal`, if it has one.

        `observation` has the goal's mission.
        """
        return None
