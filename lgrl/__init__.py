"""Language-guided reinforcement learning. Importing the package registers its Gymnasium ids."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

from lgrl.version import __version__ as __version__

if TYPE_CHECKING:
    from lgrl.analysis.trained import TrainedAgent
    from lgrl.envs.task import Task

_NAVIGATION, _ARM = "lgrl.envs.navigation.NavigationTask", "lgrl.envs.arm.ArmTask"
_IDS: dict[str, dict[str, Any]] = {  # as in the presets
    **{f"NavV{number}": {"task": _NAVIGATION, "scene": f"v{number}"} for number in range(1, 5)},
    "Apartment": {"task": _NAVIGATION, "scene": "apartment", "image_size": (36, 48)},
    "House": {"task": _NAVIGATION, "scene": "house", "image_size": (36, 48)},
    **{name.title(): {"task": _NAVIGATION, "scene": name} for name in ("attributes", "relations", "order", "mixed")},
    "Homes": {"task": "lgrl.envs.navigation.HomesTask"},
    "ObjectNav": {"task": "lgrl.envs.navigation.ObjectNavTask"},
    "Fetch": {"task": "lgrl.envs.navigation.FetchTask"},
    "ArmR1": {"task": _ARM},
    "ArmR2": {"task": _ARM, "checkered": True},
    "ArmR3": {"task": _ARM, "boxes": 5},
}
for _id, _settings in _IDS.items():
    gymnasium.register(
        f"lgrl/{_id}-v0",
        entry_point="lgrl.envs.registry:make_env",
        vector_entry_point="lgrl.envs.registry:make_vector_env",
        kwargs=_settings,
    )

_Sources = str | Path | Sequence[str | Path]


def fit(
    config: _Sources = (), *, trust: Collection[str] = (), drop_replay: bool = False, **settings: Any
) -> dict[str, Any] | None:
    """Does what `lgrl fit` does, and returns the summary. Under DDP, only the first rank has one.

    `config` has the presets and files that `-c` takes. The other keywords are the command's flags, such as `run_dir`,
    `steps` and `scene`. A component's settings go in a dictionary: `model={"gamma": 0.95}`.
    """
    with _guard_imports():
        from lgrl.training.commands import call_command, create_fit_job

    return call_command(create_fit_job, config, trust, drop_replay, settings)


def learn(
    config: _Sources = (), *, trust: Collection[str] = (), drop_replay: bool = False, **settings: Any
) -> dict[str, Any] | None:
    """Does what `lgrl learn` does, and returns the summary. It needs the keywords `prior` and `goals`."""
    with _guard_imports():
        from lgrl.training.commands import call_command, create_learn_job

    return call_command(create_learn_job, config, trust, drop_replay, settings)


def align(prior: str | Path, run_dir: str | Path, *, trust: Collection[str] = (), **settings: Any) -> dict[str, Any]:
    """Does what `lgrl align` does, and returns the summary. `settings` are those of `method/paraphrase`."""
    with _guard_imports():
        from lgrl.training.alignment import align_run

    plain_settings = {name: str(value) if isinstance(value, Path) else value for name, value in settings.items()}
    return align_run(prior, run_dir, plain_settings, [trust] if isinstance(trust, str) else trust)


def load(run_dir: str | Path, checkpoint: str | Path = "best", trust: Collection[str] = ()) -> TrainedAgent:
    """A run's agent, for any Gymnasium loop. `run_dir` may also be a shipped agent, such as "pretrained/fetch".

    `trust` names the packages outside lgrl that the run may import.
    """
    with _guard_imports():
        from lgrl.analysis.trained import TrainedAgent
        from lgrl.training.loading import open_run

    return TrainedAgent(open_run(run_dir, [trust] if isinstance(trust, str) else trust, checkpoint), str(run_dir))


def evaluate(policy: Any, task: str | Task | None = None, split: str = "test", **options: Any) -> dict[str, Any]:
    """Scores `policy` on the official episodes of `task`, and returns the summary's fields, such as `success_rate`.

    Args:
        policy: A function of an observation, an object with `reset()` and `act(observation)`, an object with
            `act_batch(observations, episode_starts)`, or the result of `load`.
        task: A preset's name, such as "objectnav", or a `Task`. A loaded agent's default is its own task.
        split: "test", "validation", "train", or a held-out condition such as "new pairs".

    Keyword Args:
        episodes: How many of the split's first episodes to play. By default 1,000, or 400 for validation.
        num_envs: The size of the batches that `act_batch` receives.
        mission: The mission's form: "text", "tokens" or "vector". `encoder` is the goal encoder for the last.
        text_actions: Add `action_names` to each observation. A policy may always return an action's name.
        output: A CSV file, to which a row is added as each episode ends.
        resume: Continue the evaluation in `output`.
        controls: Also score random actions, the blind script, the expert, and `policy` under other instructions.

    Any other keyword is a setting of the named task, such as `image_size`.
    """
    from lgrl.evaluation.evaluator import evaluate_policy

    return evaluate_policy(policy, task, split, **options)


def _guard_imports() -> AbstractContextManager[None]:
    """Training's imports take seconds, so they wait for the first call. Some of them draw random numbers."""
    from lgrl.process_state import preserve_random_state

    return preserve_random_state()
