import pytest
import torch
from probes import ContinuousDoors, Doors, make_network, make_steps, train_agent

from lgrl.agents import ActorCritic, Drqn, Sac
from lgrl.envs.splits import create_split_episodes
from lgrl.errors import UserError
from lgrl.methods import Method, Rnd


class LeftDoorBonus(Method):
    """Makes the left door better than any other, although it is the goal's in only a third of the episodes."""

    def compute_intrinsic_reward(self, steps):
        is_left = steps.action[..., 0] < -1 / 3 if steps.action.is_floating_point() else steps.action == 0
        return torch.where(is_left, 20.0, -20.0)


@pytest.mark.parametrize(
    ("agent_class", "task", "settings"),
    [
        (ActorCritic, Doors(), {"learning_rate": 1e-2}),
        (Drqn, Doors(), {"learning_rate": 1e-2, "epsilon_steps": 500}),
        (Sac, ContinuousDoors(), {"learning_rate": 1e-2}),
    ],
)
def test_every_agent_learns_from_the_bonus_and_logs_it_apart(agent_class, task, settings):
    agent = agent_class(task, make_network(task), {"left": LeftDoorBonus()}, **settings)
    train_agent(agent, 1024)
    actions = torch.tensor(agent.play(create_split_episodes(task, "test", range(60))).actions)
    assert (actions < -1 / 3 if task.continuous else actions == 0).all()
    metrics = agent.pop_metrics()
    assert metrics["train/return"] == pytest.approx(10 * metrics["train/success_rate"])
    assert -20 < metrics["left/intrinsic_reward"] < 20


def test_a_bonus_of_another_shape_is_refused():
    class ColumnBonus(Method):
        def compute_intrinsic_reward(self, steps):
            return steps.reward[..., None]

    agent = ActorCritic(Doors(), make_network(Doors()), {"column": ColumnBonus()})
    with pytest.raises(UserError, match=r"method column must return a tensor of shape \(1, 2\).*got \(1, 2, 1\)"):
        agent.compute_rewards(make_steps([[0, 1]]))


def test_rnd_rewards_the_frames_that_its_predictor_has_not_learned():
    agent = ActorCritic(Doors(), make_network(Doors()), {"rnd": (method := Rnd(weight=0.5))})
    frames, done = torch.randint(256, (1, 8, 8, 12, 3), dtype=torch.uint8), [[0] * 8]
    assert agent.compute_rewards(make_steps(done, next_image=frames)).mean().item() == pytest.approx(0.5)
    target_weights = [weight.clone() for weight in method.target.parameters()]
    optimizer = torch.optim.Adam(method.parameters(), 1e-3)
    for _ in range(60):
        optimizer.zero_grad()
        method.loss(make_steps([[0] * 4], next_image=frames[:, :4]), None).backward()
        optimizer.step()
    (rewards,) = agent.compute_rewards(make_steps(done, next_image=frames))
    assert rewards[4:].min() > 10 * rewards[:4].max()
    assert all(map(torch.equal, target_weights, method.target.parameters(), strict=True))
