import math

import pytest
import torch
from probes import Doors, make_network, make_steps, train_agent

from lgrl.agents import ActorCritic
from lgrl.errors import UserError
from lgrl.methods import Gace, Gdan, Hindsight, Imitation
from lgrl.methods.goal_matching import compute_contrastive_loss
from lgrl.methods.goal_storage import GoalStateFinder
from lgrl.networks.film import Film


@pytest.mark.parametrize("slots", [1, 4])
def test_pairwise_match_scores_equal_those_of_the_forward_pass(slots):
    film, features, goals = Film(3, 5, 8, slots, 4), torch.randn(2, 15), torch.randn(6, 8)
    expected = film(features[:, None].expand(2, 6, 15), goals.expand(2, 6, 8))[..., 4:]
    torch.testing.assert_close(
        torch.nn.functional.softplus(film.compute_match_scores(features, goals)).flatten(2), expected
    )


def test_column_matches_if_it_has_the_goal_and_a_nearby_neighbour_and_no_excluded_object():
    film, high, low = Film(4, 1, 4, 4, 1), 9.0, -9.0
    film.offset_logits.data = torch.tensor([-9.0, -9, 0, -9, 0, -9, -9, -9])  # one column to either side

    def get_best_column(neighbour, excluded):
        return (
            film._combine_slots(torch.tensor([[high, low, low, high], neighbour, excluded, [0] * 4]))[0].argmax().item()
        )

    assert [
        get_best_column(neighbour_logits, [low] * 4)
        for neighbour_logits in ([low, high, low, low], [low, low, high, low])
    ] == [0, 3]
    assert [get_best_column([high] * 4, excluded) for excluded in ([low, low, low, high], [high, low, low, low])] == [
        0,
        3,
    ]


def test_contrastive_loss_matches_a_reference_value():
    scores = torch.tensor([[3.0, 1], [2, 2]]).log() + 2
    cross_entropy = -sum(map(math.log, (3 / 4, 2 / 4, 3 / 5, 2 / 3))) / 4
    assert compute_contrastive_loss(scores).item() == pytest.approx(cross_entropy + 0.1 * math.log(2) ** 2)


@pytest.mark.parametrize("chunk", [1, 3, 12])
@pytest.mark.parametrize("final_action", [2, 3], ids=["forward", "stop"])
def test_approach_frames_are_the_forward_steps_of_the_same_episode(final_action, chunk):
    action = torch.tensor([[2, 2, 2, 2, 2, final_action, 2, 2, 2, 0, 2, final_action]])
    steps = make_steps([[0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1]], action=action)
    steps["success"] = steps.done & (steps.image > 2)
    finder, columns = GoalStateFinder(5), (steps.image, steps.is_init, steps.action, steps.success)
    chunks = zip(*(column.split(chunk, dim=1) for column in columns), strict=True)
    assert torch.cat([finder.select_approach_frames(*parts).frames for parts in chunks]).tolist() == [4, 3, 10, 8, 7]


@pytest.mark.parametrize(
    "settings",
    [{"fusion": "film", "parts": {"image": "parts.PatchEncoder"}}, {"parts": {"fusion": "parts.DotProductFusion"}}],
)
def test_custom_feature_map_or_fusion_learns_with_contrastive_gace_and_gdan(settings):
    task, gace = Doors(goals=["shower", "bed", "toaster"]), Gace(batch_size=8)
    methods = {"gace": gace, "gdan": Gdan(), "imitation": Imitation(weight=5, guided=0.25)}
    agent = ActorCritic(task, make_network(task, recurrent=False, **settings), methods, learning_rate=5e-3)
    train_agent(agent, 2048)
    assert agent.results.success.mean() > 0.95 and "gace/loss" in agent.pop_metrics()
    assert set(agent.missions.get_texts(gace.get_mission_ids().tolist())) == set(task.instructions)


def test_feature_map_with_an_undeclared_shape_is_rejected():
    network = make_network(Doors(), fusion="film", parts={"image": "parts.PatchEncoder"})
    with pytest.raises(
        UserError, match=r"PatchEncoder.compute_feature_map must return .* \(2, 3, 16\) .* \(2, 2, 16\)"
    ):
        network.vision(torch.zeros(1, 8, 8, 3))


def test_contrastive_gace_learns_to_match_frames_to_missions():
    """There is no reward. The frames are solid colours, as goal states are close-ups."""
    task, gace = Doors(goals=["shower", "bed", "toaster"]), Gace(batch_size=8, weight=1)
    agent = ActorCritic(task, make_network(task, fusion="film", instruction="slots", columns=8), {"gace": gace})
    mission_ids = torch.from_numpy(agent.missions.add_texts(task.instructions))
    frames = (255 * torch.eye(3)).byte()[:, None, None].expand(3, 8, 12, 3)
    fields = {"image": frames[:, None].expand(3, 6, 8, 12, 3), "mission_id": mission_ids[:, None].expand(3, 6)}
    gace.observe(make_steps([[0, 1, 0, 1, 0, 1]] * 3, **fields))
    optimizer = torch.optim.Adam(agent.parameters(), 1e-2)
    for _ in range(40):
        optimizer.zero_grad()
        gace.extra_frames_loss(agent.network.vision(gace.extra_frames())).backward()
        optimizer.step()
    observations = [agent.missions.encode_instructions({}, mission_ids.roll(shift)) for shift in range(3)]
    matching_scores, *other_scores = (
        gace.compute_goal_score(frames, None, observation) for observation in observations
    )
    assert (matching_scores > torch.stack(other_scores) + 2).all()


def test_film_learns_with_slots_muon_and_the_methods():
    task = Doors(goals=["shower", "bed", "toaster"])
    methods = {
        "gace": Gace(batch_size=8),
        "gdan": Gdan(),
        "hindsight": Hindsight(),
        "imitation": Imitation(guided=0.25),
    }
    network = make_network(task, fusion="film", instruction="slots", columns=16, recurrent=False)
    agent = ActorCritic(task, network, methods, learning_rate=2e-3, optimizer="muon", entropy_weight=0.1)
    train_agent(agent, 2048)
    assert agent.results.success.mean() > 0.95


def test_film_learns_from_depth_and_a_pooled_mission():
    task = Doors(goals=["shower", "bed", "toaster"], observation_key="depth")
    network = make_network(task, fusion="film", columns=16, recurrent=False)
    agent = ActorCritic(task, network, {"imitation": Imitation(weight=5)}, learning_rate=5e-3)
    train_agent(agent, 2048)
    assert agent.results.success.mean() > 0.95


@pytest.mark.parametrize("settings", [{"keypoints": True}, {"parts": {"image": "parts.LinearEncoder"}}])
def test_film_is_rejected_without_a_feature_map(settings):
    with pytest.raises(UserError, match="FiLM"):
        make_network(Doors(), fusion="film", **settings)


def test_with_cells_each_match_score_depends_on_one_position():
    task = Doors()
    network = make_network(task, fusion="film", columns=8, cells=True)
    frames = torch.zeros(2, 8, 12, 3, dtype=torch.uint8)
    frames[1, 4:, 4:8] = 255  # the second row's second cell
    match_scores = network.fusion.compute_match_scores(
        network.vision(frames), torch.randn(1, network.instruction.size)
    )[:, 0, 0]
    assert (match_scores[0] != match_scores[1]).tolist() == [False, False, False, False, True, False]
