from itertools import combinations

import numpy as np
import pytest
from PIL import ImageDraw

from lgrl.analysis.maps import draw_episode
from lgrl.envs.task_config import build_named_task


@pytest.mark.parametrize(("name", "height"), [("fetch", 288), ("objectnav", 400), ("mixed", 288)])
def test_no_labels_overlap_and_the_goal_has_one(name, height, monkeypatch):
    labels = []

    def record_label(image_draw, position, text, color, font, anchor):
        labels.append((text, image_draw.textbbox(position, text, font, anchor)))

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", record_label)
    simulator, env_indices = build_named_task(name, {}).simulator(1), np.zeros(1, np.int64)
    for seed in range(12):
        labels.clear()
        simulator.reset(env_indices, env_indices + seed)
        draw_episode(simulator, height, simulator.state.pose)
        for (_, first), (_, second) in combinations(labels, 2):
            assert any(first[axis] >= second[axis + 2] or second[axis] >= first[axis + 2] for axis in (0, 1))
        names = {simulator.get_slot_names(0)[slot] for slot in simulator.get_target_slots(0)}
        assert names <= {text for text, _ in labels} and len(labels) >= 3
