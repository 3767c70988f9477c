"""Converts the files of earlier releases to the current format, in memory. No other module knows the earlier formats.

Format 1 was written by releases 0.1 to 0.3. A checkpoint of 0.1 has no `progress`, and its summary no intervals.
Format 3 renamed two weights and the joint curriculum, and gave GACE's contrastive labels a column that marks subgoals.
It has no word noise, so a stored run that had some continues without it.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from lgrl.config import COMPONENTS, Config
from lgrl.envs.task import Task, hash_text
from lgrl.errors import UserError
from lgrl.resumable import State

# Settings whose default has changed. A command that leaves one unset continues a run with the value that it stored.
CHANGED_DEFAULTS: Config = {
    "task.channels": None,
    "task.max_steps": None,
    "model.least_entropy": 0.6,
    "model.least_share": 0.6,
    "model.reward_scale": None,
    "model.reward_limit": None,
    "network.nearest_phrasing": False,
    "encoder": {"class_path": "lgrl.goals.SubwordEncoder"},
}

# The settings that format 2 added, at the values that format 1 implied, so that old and new configs compare equal.
_OBSERVATION_SETTINGS = {"depth": False, "top_view": False, "frame_stack": 1}
_ADDED_IN_FORMAT_2: dict[str, Config] = {
    "lgrl.envs.navigation.NavigationTask": _OBSERVATION_SETTINGS,
    "lgrl.envs.arm.ArmTask": _OBSERVATION_SETTINGS,
    "lgrl.networks.Network": {
        "instruction": "pooled",
        "parts": None,
        "columns": 96,
        "bypass": 0,
        "cells": False,
        "standardise": False,
        "odometry": False,
    },
    "lgrl.agents.ActorCritic": {
        "optimizer": "adam",
        "relabelled": 0.03,
        "muon_scale": 4.0,
        "least_entropy": 0.0,
        "least_share": 0.0,
    },
    "lgrl.agents.Drqn": {"optimizer": "adam"},
    "lgrl.agents.Sac": {"optimizer": "adam"},
    "lgrl.data.Rollouts": {"overlap": False},
    "lgrl.data.Replay": {"relabelled": 0.25, "overlap": False},
    "lgrl.goals.SentenceEncoder": {"in_context": False},
    "lgrl.methods.Gace": {"approach": 6},
}
# Format 1 dropped a fourth channel.
_EXTERNAL_TASK_ADDED_IN_FORMAT_2: Config = {"extra_keys": None, "held_out": None, "channels": 3}
_RENAMED_IN_FORMAT_2 = {"embed.": "instruction.embed.", "gate.": "fusion.gate."}
_WORD_NOISE_BITS = 12
_RENAMED_IN_FORMAT_3 = {
    r"^((?:target_)?network\.(?:fusion|picture_fusions\.\d+)\.)nearness$": r"\1offset_logits",
    r"^(methods\.[^.]+\.discriminator\.)place$": r"\1position_logits",
}


def _add_format_2_settings(block: Any) -> Any:
    return _ADDED_IN_FORMAT_2.get(str(block.get("class_path")), {}) | block if isinstance(block, dict) else block


def migrate_config(config: Config) -> Config:
    if config.get("format") == 1:
        config = _migrate_config_to_format_2(config)
    if config.get("format") == 2:
        config = config | {"format": 3}
        if isinstance(block := config.get("network"), dict) and block.get("class_path") == "lgrl.networks.Network":
            config["network"] = {"nearest_phrasing": True} | block
        block = config.get("curriculum")
        if isinstance(block, dict) and block.get("class_path") == "lgrl.training.together.Together":
            config["curriculum"] = block | {"class_path": "lgrl.training.joint_curriculum.JointCurriculum"}
    if "format" in config and isinstance(block := config.get("data"), dict):
        config = config | {"data": {name: value for name, value in block.items() if name != "word_noise"}}
    return config


def _migrate_config_to_format_2(config: Config) -> Config:
    config = config | {"format": 2}
    config |= {name: _add_format_2_settings(config[name]) for name in COMPONENTS if name in config}
    if isinstance(methods := config.get("methods"), dict):
        config["methods"] = {name: _add_format_2_settings(block) for name, block in methods.items()}
    if isinstance(block := config.get("curriculum"), dict):
        config["curriculum"] = block | {
            "class_path": str(block.get("class_path")).replace("experiments", "training", 1)
        }
    if isinstance(task := config.get("task"), dict) and "max_missions" in task:  # an external environment
        config["task"] = task = _EXTERNAL_TASK_ADDED_IN_FORMAT_2 | task
        wrappers = task.get("wrappers") or {}
        if "tile_size" in task and re.search("ViewSize|FullyObs|SymbolicObs|OneHotPartialObs", str(wrappers)):
            # These wrapped the wrapper that renders the view, so the agent was trained on symbolic observations.
            task["wrappers"] = {"minigrid.wrappers.RGBImgPartialObsWrapper": {"tile_size": task.pop("tile_size")}}
            task["wrappers"] |= wrappers
            task["env"] = task["env"] if ":" in task["env"] else f"minigrid:{task['env']}"
            task["class_path"] = "lgrl.envs.external.GymnasiumTask"
    return config


def migrate_checkpoint(content: State, task: Task) -> State:
    if content["lgrl"]["format"] == 1:
        content = _migrate_checkpoint_to_format_2(content, task)
    if content["lgrl"]["format"] == 2:
        for rank in content["lgrl"].get("progress", {}).get("ranks") or ():
            if request := (rank["data"]["collection"] or {}).get("request"):  # the lagged weights of an overlapping run
                request["weights"] = _rename_weights(request["weights"])
        if "Together" in (callbacks := content.get("callbacks", {})):
            callbacks["JointCurriculum"] = callbacks.pop("Together")
        content = content | {"state_dict": _rename_weights(content["state_dict"])}
        content["lgrl"] = content["lgrl"] | {"format": 3}
    return content


def _rename_weights(weights: State) -> State:
    for pattern, replacement in _RENAMED_IN_FORMAT_3.items():
        weights = {re.sub(pattern, replacement, name): value for name, value in weights.items()}
    return weights


def _migrate_checkpoint_to_format_2(content: State, task: Task) -> State:
    metadata = content["lgrl"]
    weights = _rename_format_1_weights(content["state_dict"], r"(target_)?network\.")
    for name in list(weights) if not task.targets else ():
        if method := re.fullmatch(r"(methods\.\w+\.)discriminator\.classify\.bias", name):
            # GACE's classes were the goals in order of first appearance, as the stored vectors are.
            goals = [
                task.get_goal_id(goal) for goal in dict.fromkeys(map(task.get_instruction_goal, metadata["vectors"]))
            ]
            weights[f"{method[1]}class_goals"] = torch.tensor([*goals, *[0] * (len(weights[name]) - len(goals))])
    metadata = metadata | {"format": 2, "token_vectors": {}}
    content = content | {"state_dict": weights, "lgrl": metadata}
    if "progress" in metadata:
        _migrate_progress(metadata["progress"], content["callbacks"].get("Curriculum"), task)
    return content


def _rename_format_1_weights(weights: State, prefix_pattern: str) -> State:
    pattern = re.compile(rf"^({prefix_pattern})(?P<part>embed\.|gate\.)")
    return {
        pattern.sub(lambda match: match[1] + _RENAMED_IN_FORMAT_2[match["part"]], name): value
        for name, value in weights.items()
    }


def _migrate_progress(progress: State, curriculum: State | None, task: Task) -> None:
    for rank in progress["ranks"] or ():
        weights, rank["agent"]["failure_rate"] = rank["data"].pop("goal_weights"), 1.0
        if collection := rank["data"]["collection"]:
            env, names = collection["env"], list(task.targets)
            goals = [names[target] for target in env["target"].tolist()] if names else None
            collection["env"] = {"seeds": env["key"], "lengths": env["age"], "goals": goals}
            collection["env"] |= {"actions": env["actions"], "random": env["random"]}
        if curriculum is not None:
            curriculum["average"] = {"means": [], "count": 0}
            curriculum["goal_weights"], methods = weights, rank["agent"]["methods"]
            for distillation in curriculum.pop("held"):
                distillation["teacher"][0] = _rename_format_1_weights(distillation["teacher"][0], "")
                methods["distillation"] = distillation, methods["distillation"][1]


def get_training_progress(
    content: State, config: Config, read_metrics: Callable[[], Sequence[dict[str, float]]]
) -> State:
    """Return the progress in a last.ckpt's `content`. Release 0.1 saved no metrics, episodes or random state there."""
    if "progress" in (metadata := content["lgrl"]):
        for rank in metadata["progress"]["ranks"] or ():
            rank["agent"].setdefault("max_reward", 0.0)  # a run that lacks it has a fixed reward scale
        return metadata["progress"]
    if "curriculum" in config:
        raise UserError("This run is from lgrl 0.1, which did not save its stages. Use it as a --prior.")
    rows = [row for row in read_metrics() if row["env_steps"] <= metadata["env_steps"]]
    best = max(reversed(rows), key=lambda row: (row["val/success_rate"], row["val/return"]), default=None)
    return {"rows": rows, "best": best, "seconds": rows[-1]["seconds"] if rows else 0.0, "spent": {}, "ranks": None}


def migrate_replay(stored: State, task: Task, instructions: Sequence[str]) -> State:
    """Return `stored` in the current format, or {} if it is unusable. `instructions` is the vocabulary, in order."""
    if stored and "format" not in stored:
        stored = _migrate_replay_to_format_2(stored, task, instructions)
    if stored.get("format") == 2:
        experiences = {name: _migrate_goal_storage(experience) for name, experience in stored["agent"].items()}
        stored = _remove_word_noise(stored | {"agent": experiences, "format": 3}, {})
    return stored


def _remove_word_noise(state: State, ids_by_prefix: dict[int, int]) -> State:
    """Word noise replaced the low bits of a mission id. The texts under `missions` give the ids without it."""
    ids_by_prefix = ids_by_prefix | {
        mission_id >> _WORD_NOISE_BITS: mission_id for mission_id in map(hash_text, state.get("missions") or ())
    }

    def migrate_value(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _remove_word_noise(value, ids_by_prefix)
        if not (ids_by_prefix and key in ("mission_id", "labels") and isinstance(value, torch.Tensor)):
            return value
        distinct_ids, inverse = value.unique(return_inverse=True)
        ids = [ids_by_prefix.get(noisy_id >> _WORD_NOISE_BITS, noisy_id) for noisy_id in distinct_ids.tolist()]
        return torch.tensor(ids, dtype=value.dtype)[inverse]

    return {key: migrate_value(key, value) for key, value in state.items()}


def _migrate_goal_storage(experience: State) -> State:
    """Format 2 negated a subgoal's mission id. Only contrastive labels have `missions`. Other methods are unchanged."""
    if experience.keys() - {"missions"} != {"storage", "earlier"}:
        return experience
    storage, texts = experience["storage"], experience.get("missions", [])
    if texts:
        storage = storage | {"labels": torch.stack([storage["labels"].abs(), (storage["labels"] < 0).long()], dim=1)}
    return {"storage": storage, "history": experience["earlier"], "missions": texts}


def _migrate_replay_to_format_2(stored: State, task: Task, instructions: Sequence[str]) -> State:
    if replay := stored["data"].get("replay"):
        goals = list(map(task.get_instruction_goal, instructions))
        if not task.targets and len(set(goals)) < len(goals):  # the vocabulary's order is not the replay's
            return {}
        rows = replay["rows"]
        indices = rows.pop("instruction").clamp(0, len(instructions) - 1)  # unwritten rows are uninitialised
        rows["mission_id"] = torch.tensor(list(map(hash_text, instructions)))[indices]
        rows["goal"] = torch.tensor(list(map(task.get_goal_id, goals)))[indices]
        rows["state"], rows["done"] = rows.pop("joints"), rows["terminated"] | rows["truncated"]
    stored["data"]["missions"] = list(instructions)
    return stored | {"format": 2}


def migrate_summary(summary: dict[str, Any]) -> dict[str, Any]:
    """Add the entries that later releases always write, with null or empty values."""
    unknown = {"interval": None, "path_efficiency": None}
    per_goal = summary.get("per_goal", {})
    return {**unknown, "goals": dict.fromkeys(per_goal, unknown), "goal_count": len(per_goal), "time": {}} | summary
