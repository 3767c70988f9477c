"""The entry points of the Gymnasium ids."""

import inspect
import pkgutil
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from lgrl.envs.gym_env import METADATA, TaskEnv
from lgrl.envs.keywords import convert_setting, get_parameter_types
from lgrl.envs.reaching import UNSEEN
from lgrl.envs.task import Task
from lgrl.envs.vector_env import TaskVectorEnv
from lgrl.errors import UserError, make_unknown_name_error

_VARIANT_TYPES = {"unseen": bool, "held_out": str | None}
# `gymnasium.make` handles these, and `make_vec` forwards them to the entry point.
_GYMNASIUM_KEYWORDS = ("max_episode_steps", "disable_env_checker")
_MISPLACED_KEYWORDS = {
    "seed": "Pass it to reset(seed=...).",
    "options": "Pass it to reset(options=...).",
    "episode": 'Pass it to reset(options={"episode": ...}).',
    "goal": 'Pass goals=[...], or pass it to reset(options={"goal": ...}).',
    "num_envs": "Pass it to gymnasium.make_vec.",
    "autoreset_mode": 'With vectorization_mode "sync" or "async", pass it in vector_kwargs.',
}


def _resolve_task_class(name: Any) -> type[Task]:
    try:
        task_class = pkgutil.resolve_name(name)
    except ImportError, AttributeError, TypeError, ValueError:
        task_class = None
    if not (isinstance(task_class, type) and issubclass(task_class, Task)):
        raise UserError(f"task must be the import path of a Task class, got {name!r}. The id normally selects it.")
    return task_class


def _select_variant(task: Task, unseen: bool = False, held_out: str | None = None) -> Task:
    for condition in filter(None, [UNSEEN if unseen else None, held_out]):
        if condition not in (variants := task.variants()):
            raise UserError(f"This task has no {condition}. Its held-out conditions: {', '.join(variants) or 'none'}.")
        task = variants[condition]
    return task


def _build_env[EnvType](env_class: type[EnvType], task: str, /, **keywords: Any) -> EnvType:
    """Convert each keyword, and pass it to the task, the variant selection or the environment that declares it."""
    task_class = _resolve_task_class(task)
    task_types, env_types = get_parameter_types(task_class), get_parameter_types(env_class)
    del env_types["task"]
    parameter_types = task_types | _VARIANT_TYPES | env_types
    for name, value in keywords.items():
        if name not in parameter_types:
            if name in _MISPLACED_KEYWORDS:
                raise UserError(f"{name} is not a keyword of this environment. {_MISPLACED_KEYWORDS[name]}")
            raise make_unknown_name_error("keyword", name, dict.fromkeys([*parameter_types, *_GYMNASIUM_KEYWORDS]))
        keywords[name] = convert_setting(name, value, parameter_types)
    env_keywords, variant_keywords = (
        {name: keywords.pop(name) for name in names if name in keywords} for names in (env_types, _VARIANT_TYPES)
    )
    return env_class(_select_variant(task_class(**keywords), **variant_keywords), **env_keywords)  # type: ignore[call-arg]


def make_env(task: str, **keywords: Any) -> TaskEnv:
    return _build_env(TaskEnv, task, **keywords)


def make_vector_env(task: str, disable_env_checker: bool | None = None, **keywords: Any) -> VectorEnv[Any, Any, Any]:
    """Gymnasium has no checker for vector environments, so `disable_env_checker` has no effect."""
    if keywords.get("backend") == "cuda":
        from lgrl.envs.cuda.vector_env import DeviceVectorEnv  # which imports torch

        return _build_env(DeviceVectorEnv, task, **keywords)
    return _build_env(TaskVectorEnv, task, **keywords)


# `gymnasium.make` derives the render modes `human` and `rgb_array_list` from this.
make_env.metadata = METADATA  # type: ignore[attr-defined]


def get_default_image_size(env_id: str) -> tuple[int, int]:
    keywords = gymnasium.spec(env_id.rpartition(":")[2]).kwargs  # `make` also accepts "module:id"
    default = inspect.signature(_resolve_task_class(keywords.get("task"))).parameters["image_size"].default
    height, width = keywords.get("image_size", default)
    return height, width


def make_batched_env(env_id: str, num_envs: int, **keywords: Any) -> Any:
    """Call `gymnasium.make_vec` for the adapters to other libraries, which need the batched simulator."""
    mode = keywords.get("vectorization_mode")
    if getattr(mode, "value", mode) not in (None, "vector_entry_point"):
        raise UserError(f"make_vec_env uses the batched simulator, so vectorization_mode={mode!r} is not supported.")
    return gymnasium.make_vec(env_id, num_envs, **keywords)
