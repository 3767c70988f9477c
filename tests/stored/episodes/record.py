"""Plays fixed episodes of every released task, and computes a checksum of each output stream.

`checksums.json` and `frames.npz` were written by commit 3baa146. From a checkout of that commit in OLD:

    PYTHONPATH=OLD python tests/stored/episodes/record.py tests/stored/episodes
"""

import hashlib
import json
import sys
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from lgrl.envs.arm import ArmTask
from lgrl.envs.navigation import HomesTask, NavigationTask
from lgrl.envs.navigation.scene_file import load_scene

LEVELS = ("attributes", "relations", "order", "mixed")


def make_modified_scene_task(name, rules, **entries):
    scene = load_scene(name).model_dump()
    return NavigationTask(scene | entries | {"rules": scene["rules"] | rules})


TASK_FACTORIES = {
    **{name: lambda name=name: NavigationTask(name) for name in ("v1", "v2", "v3", "v4", *LEVELS)},
    **{name: lambda name=name: NavigationTask(name, (36, 48)) for name in ("apartment", "house")},
    "homes": HomesTask,
    "r1": lambda: ArmTask(image_size=(24, 24)),
    "r2": lambda: ArmTask(image_size=(24, 24), checkered=True),
    "r3": lambda: ArmTask(image_size=(24, 24), boxes=5),
    # Settings that select other branches of the rules.
    "homes sparse": lambda: HomesTask(rooms=(2, 12), clutter=8, reward="sparse", max_steps=40),
    "mixed straight": lambda: NavigationTask("mixed", distance="straight"),
    "v1 draw": lambda: make_modified_scene_task("v1", {"distance": "straight"}, draw=2),
    "apartment strict": lambda: make_modified_scene_task("apartment", {"wrong_target_reward": -2, "max_steps": 75}),
}


def sample_actions(task, expert_actions, rng):
    """The share of random actions rises with the environment's index. The last environment only turns."""
    count = len(expert_actions)
    is_random = rng.random(count) < np.linspace(-0.3, 1.3, count)
    if task.continuous:
        return np.where(is_random[:, None], rng.uniform(-1, 1, expert_actions.shape), expert_actions)
    actions = np.where(is_random, rng.choice(3, count, p=[0.2, 0.15, 0.65]), expert_actions)
    actions[-1] = 0
    return actions


def record_task(task):
    """Return the checksums with the count of each kind of ending, and the mean of all frames."""
    hashes, endings, rng = defaultdict(hashlib.sha256), Counter(), np.random.default_rng(0)
    num_envs, step_count = (4, 60) if task.continuous else (12, 160)
    frame_sum, frame_count = 0, 0

    def add(stream, *arrays, resolution=1e-4):
        for values in map(np.asarray, arrays):
            if values.dtype.kind == "f":  # the last bits of sine and cosine depend on the C library
                values = np.rint(values.astype(float) / resolution).astype(np.int64)
            hashes[stream].update(repr(values.tolist()).encode() if values.dtype == object else values.tobytes())

    def add_frames(images):
        nonlocal frame_sum, frame_count
        add("frames", images)
        frame_sum, frame_count = frame_sum + images.sum(axis=0), frame_count + len(images)

    def reset(indices):
        seeds[indices] = rng.integers(2**63, size=len(indices))
        # Half of the resets request goals that have occurred before.
        is_request = known_goals and rng.random() < 0.5
        first = simulator.reset(
            indices, seeds[indices], rng.choice(known_goals, len(indices)).tolist() if is_request else None
        )
        goals[indices] = first["goal"]
        known_goals.extend(first["goal"])
        if task.continuous and indices[0] == 0:
            decoy.reset(indices[:1], seeds[:1], [next(goal for goal in task.goals if goal != goals[0])])
        add("missions", first["goal"], first["mission"])
        add_frames(first["image"])

    env_indices, seeds, goals = np.arange(num_envs), np.zeros(num_envs, np.int64), np.empty(num_envs, object)
    known_goals = []
    # A random arm touches no box, so its first environment follows the expert of another goal.
    with closing(task.simulator(num_envs)) as simulator, closing(task.simulator(1)) as decoy:
        reset(env_indices)
        for _ in range(step_count):
            add("expert", expert_actions := simulator.expert_action(env_indices))
            actions = sample_actions(task, expert_actions, rng)
            if task.continuous:
                actions[:1] = decoy.expert_action(env_indices[:1])
                decoy.step(env_indices[:1], actions[:1])
            step = simulator.step(env_indices, actions)
            add_frames(step["image"])
            add("rewards", step["reward"])
            achieved = simulator.achieved(env_indices)
            add("endings", step["terminated"], step["truncated"], step["success"], achieved, step.get("subgoal", ()))
            if "hindsight" in task.privileged:
                labels = simulator.hindsight(env_indices, step["reward"])
                add("hindsight", *(labels[key] for key in ("goal", "mission", "target")))
                add("hindsight", labels["rewards"], resolution=1e-2)  # float32
                endings["relabelled"] += int((labels["goal"] != "").sum())
            if len(ended := env_indices[step["terminated"] | step["truncated"]]):
                report = simulator.report(ended)
                add("reports", *(report[key] for key in sorted(report) if key != "shortest"))
                if task.walks and task.targets:  # the release has no shortest paths for the levels
                    add(
                        "paths",
                        report["shortest"] if "shortest" in report else task.shortest_paths(seeds[ended], goals[ended]),
                    )
                for index in ended:
                    endings["success" if step["success"][index] else "wrong" if achieved[index] else "timeout"] += 1
                reset(ended)
    checksums = {stream: digest.hexdigest()[:16] for stream, digest in hashes.items()}
    return checksums | {"counts": dict(endings)}, (frame_sum / frame_count).astype(np.float16)


def record_variants(name):
    """Return the records of a task and of its held-out variants."""
    task = TASK_FACTORIES[name]()
    variants = {f"{name}, {condition}": variant for condition, variant in task.variants().items()}
    return {key: record_task(variant) for key, variant in ({name: task} | variants).items()}


if __name__ == "__main__":
    records = {key: record for name in TASK_FACTORIES for key, record in record_variants(name).items()}
    output_directory = Path(sys.argv[1])
    lines = (f"{json.dumps(key)}: {json.dumps(checksums)}" for key, (checksums, _) in records.items())
    (output_directory / "checksums.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    np.savez_compressed(output_directory / "frames.npz", **{key: frame for key, (_, frame) in records.items()})
