"""The instruction table stays bounded, and a stored step always resolves to its original instruction."""

import numpy as np
import pytest
import torch
from probes import Doors, make_network, train_agent

from lgrl.agents import ActorCritic, Drqn
from lgrl.data import Rollouts
from lgrl.data.missions import Missions
from lgrl.envs.task import Task
from lgrl.errors import UserError
from lgrl.goals import GoalEncoder, collisions, encode_goals
from lgrl.methods import Gace, Hindsight, Method
from lgrl.networks.instruction_table import InstructionTable

ROW_LIMIT = 32


class NumberEncoder(GoalEncoder):
    """A word is a number, which `decode_numbers` recovers from its vector."""

    def encode(self, texts):
        return np.array([[10_000, float(text.split()[-1])] for text in texts])


def decode_numbers(vectors):
    return (10_000 * vectors[..., 1] / vectors[..., 0]).round().long()


class NumberedDoors(Doors):
    """Nearly every episode has a new mission: a number, which its steps also carry as the key `number`."""

    def __init__(self):
        Task.__init__(self, {})
        self.doors = Doors(delay=2)
        self.observation_space = self.doors.observation_space

    def simulator(self, size):
        simulator = self.doors.simulator(size)
        reset = simulator.reset

        def reset_with_number(env_indices, seeds, goals=None):
            texts = np.array([f"1 {number}" for number in seeds % 9973], object)
            return reset(env_indices, seeds) | {"goal": texts, "mission": texts.copy(), "number": seeds % 9973}

        simulator.reset = reset_with_number
        return simulator


class MissionChecker(Method):
    """Checks each learned step's vectors against its number, and records the table's size."""

    overlaps = True

    def __init__(self):
        super().__init__()
        self.numbers, self.row_counts = set(), []

    def setup(self, host):
        self.host = host

    def loss(self, steps, features):
        missions = self.host.missions
        vectors = steps.mission_tokens[..., 1, :] if missions.reads_tokens else steps.mission
        assert torch.equal(decode_numbers(vectors), steps.number)
        assert missions.get_texts(steps.mission_id[:, 0].tolist()) == [f"1 {number}" for number in steps.number[:, 0]]
        self.numbers.update(steps.number.flatten().tolist())
        self.row_counts.append(len(missions.table))


@pytest.fixture
def small_table(monkeypatch):
    monkeypatch.setattr("lgrl.data.missions.MIN_ROW_LIMIT", ROW_LIMIT)


@pytest.mark.parametrize(
    ("agent_class", "instruction", "overlap"),
    [(ActorCritic, "slots", False), (ActorCritic, "pooled", True), (Drqn, "pooled", False), (Drqn, "slots", True)],
)
def test_rows_are_released_and_stored_steps_keep_their_instructions(
    agent_class, instruction, overlap, small_table, two_cores, monkeypatch
):
    monkeypatch.setattr(NumberedDoors, "overlaps", True, raising=False)
    monkeypatch.setattr(NumberEncoder, "overlaps", True, raising=False)
    task, checker = NumberedDoors(), MissionChecker()
    network = make_network(task, NumberEncoder(), instruction=instruction, fusion="film", columns=8)
    agent = agent_class(task, network, {"gace": Gace(batch_size=4, capacity=40), "checker": checker})
    settings = {"capacity": 160, "batch_size": 4, "steps_per_update": 64} if agent.replays else {}
    data = train_agent(agent, 2048, num_envs=8, overlap=overlap, validation_episodes=4, **settings)
    # Goal storage and replay hold at most 40 missions each, and a batch adds at most 32.
    assert data.forked == overlap and max(checker.row_counts) < 2 * (40 + 40 + 8) + 32 < len(checker.numbers)
    assert "gace/loss" in agent.pop_metrics()


def test_releasing_rows_does_not_change_training(monkeypatch):
    def train_with_row_limit(row_limit):
        monkeypatch.setattr("lgrl.data.missions.MIN_ROW_LIMIT", row_limit)
        torch.manual_seed(0)
        task = NumberedDoors()
        network = make_network(task, NumberEncoder(), instruction="slots", fusion="film", columns=8)
        agent = ActorCritic(task, network, {"gace": Gace(batch_size=4, capacity=20)})
        train_agent(agent, 512, num_envs=8, validation_episodes=4)
        return agent

    bounded, unbounded = train_with_row_limit(ROW_LIMIT), train_with_row_limit(10**6)
    assert len(bounded.missions.table) < len(unbounded.missions.table) / 2
    torch.testing.assert_close(bounded.state_dict(), unbounded.state_dict(), atol=0, rtol=0)


def test_retain_keeps_the_vectors_of_retained_rows_and_shares_equal_tokens():
    table, words = InstructionTable(4, holds_tokens=True), np.eye(4, dtype=np.float32)
    table.add({9: words[[0, 1]], 3: words[[2]]})
    table.add({5: words[[1, 3, 1]]})
    table.retain(np.array([5, 3, 77]))
    table.add({1: words[[0, 3]]})
    vectors = table.get_vectors(table.find_rows(torch.tensor([5, 1, 3])))["mission_tokens"]
    assert (vectors @ torch.arange(1.0, 5)).tolist() == [[2, 4, 2], [1, 4, 0], [3, 0, 0]]
    assert len(table) == 3 and len(table._token_id_by_digest) == 4


def test_released_mission_id_raises_and_is_never_reassigned(small_table):
    missions = Missions(NumberedDoors(), encode_goals(NumberEncoder(), {"0": "0"}, ["0"]), False, False)
    mission_ids = torch.from_numpy(missions.add_texts(map(str, range(ROW_LIMIT))))
    missions.release_unused_rows(lambda: [mission_ids[7:9]])
    missions.add_texts(map(str, range(100, 110)))
    assert decode_numbers(missions.encode_ids(mission_ids[7:9])["mission"]).tolist() == [7, 8]
    for get_values in (missions.encode_ids, lambda ids: missions.get_texts(ids.tolist())):
        with pytest.raises(UserError, match=rf"mission_id {mission_ids[6]}\. .* get_mission_ids"):
            get_values(mission_ids[6:8])


def test_evaluation_adds_no_rows():
    task = NumberedDoors()
    agent = ActorCritic(task, make_network(task, NumberEncoder()))
    assert len(agent.play(Rollouts(task, agent, test_episodes=50).test_set).success) == 50
    assert len(agent.missions.table) == 0


@pytest.mark.parametrize(("instruction", "key"), [("pooled", "mission"), ("tokens", "mission_tokens")])
def test_batch_has_vectors_only_if_a_method_reads_them(instruction, key):
    class CustomMethod(Method):
        pass

    class IndexOnlyMethod(Method):
        reads_mission_vectors = False

    task = Doors()
    for method, expected in ((Hindsight(), False), (IndexOnlyMethod(), False), (CustomMethod(), True)):
        agent = ActorCritic(task, make_network(task, instruction=instruction), {"method": method})
        steps = Rollouts(task, agent, num_envs=2, rollout_steps=2).collect_batch()
        assert (key in steps) == expected and all(name in steps for name in ("mission_index", "mission_id", "goal"))


def test_collision_detector_compares_only_the_most_recent_missions(monkeypatch):
    monkeypatch.setattr(collisions, "MAX_MISSIONS", 2)
    detector, vectors = collisions.CollisionDetector(), np.eye(3)
    assert [detector.add(text, text, vector) for text, vector in zip("xyz", vectors, strict=True)] == [None] * 3
    assert detector.add("v", "v", vectors[2]) == "z" and detector.add("w", "w", vectors[0]) is None
