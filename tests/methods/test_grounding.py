import numpy as np
import pytest
import torch
from probes import Doors, make_network

from lgrl.agents import ActorCritic
from lgrl.data import Rollouts
from lgrl.envs.navigation import FetchTask, ObjectNavTask
from lgrl.envs.simulator import NO_INDEX, SURROUNDING
from lgrl.envs.splits import create_split_episodes
from lgrl.errors import UserError
from lgrl.goals import SubwordEncoder
from lgrl.methods import Grounding
from lgrl.methods.grounding import create_label_table


def test_a_position_is_shared_between_the_two_nearest_columns():
    table = create_label_table(4)  # whose centres are at 12.5, 37.5, 62.5 and 87.5%
    expected = {NO_INDEX: [0] * 4, 0: [1, 0, 0, 0], 37: [0, 1, 0, 0], 42: [0, 0.8, 0.2, 0], SURROUNDING: [0.5] * 4}
    for position, labels in expected.items():
        assert table[position + 1].tolist() == pytest.approx(labels, abs=1e-6)


@pytest.mark.parametrize("task_class", [ObjectNavTask, FetchTask])
def test_the_labels_agree_with_the_rendered_masks_and_the_expert(task_class):
    task, counts = task_class(), dict.fromkeys(("labelled", "drawn", "large", "large and labelled", "commits"), 0)

    def check_labels(time_step):
        simulator, env_indices = time_step.simulator, time_step.env_indices
        actions, status = simulator.expert_action(env_indices), simulator.get_target_status(env_indices)
        assert np.array_equal(status[:, 1], actions == 3) and status[status[:, 1], 0].all()
        positions, masks = simulator.locate_goals(env_indices), simulator._backend.render_masks(env_indices)
        for index, env_index in enumerate(env_indices):
            target = int(task_class is FetchTask and simulator.missions.subgoal_index[env_index] == 0)
            position = positions[index, task.goals.index(time_step.observation["goal"][index]), target]
            if not (slots := simulator.get_target_slots(env_index)):  # the goal is a room
                assert position == (SURROUNDING if status[index, 0] else NO_INDEX) or not status[index, 1]
                continue
            is_target = np.isin(masks[index], slots)
            if position != NO_INDEX:
                counts["labelled"] += 1
                counts["drawn"] += (abs(is_target.nonzero()[1] + 0.5 - position * 0.48) < 4).any()
            if is_target[:, 12:36].sum() > 20 and not is_target[:, [0, -1]].any():
                counts["large"] += 1
                counts["large and labelled"] += position != NO_INDEX
            counts["commits"] += actions[index] == 3
        return actions

    create_split_episodes(task, "train", range(0, 108, 9)).play(check_labels)
    assert counts["commits"] >= 10 and counts["large"] > 15, counts
    assert counts["drawn"] > 0.9 * counts["labelled"] and counts["large and labelled"] > 0.9 * counts["large"], counts


@pytest.mark.parametrize("settings", [{"instruction": "slots"}, {"instruction": "pooled", "cells": True}])
def test_the_match_scores_learn_the_labels_of_a_batch(settings):
    task = FetchTask(goals=["mug to sofa", "book to bed"])
    network = make_network(task, SubwordEncoder(), fusion="film", convolutions=((8, 8, 8),), columns=32, **settings)
    agent = ActorCritic(task, network, {"grounding": (method := Grounding())})
    steps = Rollouts(task, agent, num_envs=64, rollout_steps=1).collect_batch()
    optimizer, losses = torch.optim.Adam(agent.parameters(), 1e-2), []
    for _ in range(80):
        optimizer.zero_grad()
        features, output = agent.encode(steps)
        losses.append(torch.stack([method.loss(steps, features), method.policy_loss(steps, output)]))
        losses[-1].sum().backward()
        optimizer.step()
    assert (losses[-1] < losses[0] / 2).all()


def test_a_task_without_labels_and_a_fusion_without_scores_are_refused():
    with pytest.raises(UserError, match="needs visible_goals"):
        ActorCritic(Doors(), make_network(Doors()), {"grounding": Grounding()})
    with pytest.raises(UserError, match="network/film"):
        ActorCritic(task := ObjectNavTask(), make_network(task, SubwordEncoder()), {"grounding": Grounding()})
