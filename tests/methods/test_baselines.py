import math

import pytest
import torch
from probes import Doors, make_network, train_agent

from lgrl.agents import ActorCritic, Drqn
from lgrl.agents.actor_critic import compute_policy_losses
from lgrl.data import Rollouts
from lgrl.envs.navigation import NavigationTask
from lgrl.methods import Autoencoder, Curl, Method, Rad, Vae
from lgrl.methods.curl import compute_info_nce_loss
from lgrl.methods.rad import apply_random_shift
from lgrl.methods.reconstruction import Decoder, compute_kl_divergence


def make_agent_with(method):
    return ActorCritic(Doors(), make_network(Doors()), {"method": method})


def zero_decoder_output(decoder):
    """Make `decoder` output mid-grey, which differs by 0.5 from both black and white."""
    for parameter in decoder.layers[-1].parameters():
        parameter.data.zero_()


def test_the_autoencoder_loss_matches_the_expected_value():
    method = make_agent_with(Autoencoder(code_penalty=0.01)).methods["method"]
    zero_decoder_output(method.decoder)
    loss = method.compute_reconstruction_loss(torch.full((2, 32), 2.0), torch.zeros(2, 8, 12, 3))
    assert loss.item() == pytest.approx(0.25 + 0.01 * 64)


def test_the_vae_loss_matches_the_expected_value():
    assert compute_kl_divergence(torch.tensor([[1.0, 0]]), torch.tensor([[0, math.log(4)]])) == pytest.approx(
        2 - math.log(2)
    )
    method = make_agent_with(Vae(code=4, beta=2)).methods["method"]
    features, image = torch.zeros(2, 32), torch.full((2, 8, 12, 3), 255)
    first_loss, second_loss = (method.compute_reconstruction_loss(features, image) for _ in range(2))
    assert first_loss != second_loss  # the code is sampled
    zero_decoder_output(method.decoder)
    method.posterior.bias.data = torch.tensor([3.0] * 4 + [0] * 4)
    assert method.compute_reconstruction_loss(features, image).item() == pytest.approx(0.25 + 2 * 18 / 288)


@pytest.mark.parametrize("size", [(32, 48), (36, 48), (42, 42)])
def test_the_decoder_outputs_any_image_size(size):
    assert Decoder(4, (*size, 3))(torch.zeros(2, 4)).shape == (2, *size, 3)


def test_the_curl_loss_matches_the_expected_value():
    loss = compute_info_nce_loss(torch.eye(2), torch.tensor([[3.0, 1], [1, 1]]).log(), torch.eye(2))
    assert loss.item() == pytest.approx(-(math.log(0.75) + math.log(0.5)) / 2)


def test_the_curl_key_encoder_is_a_moving_average_of_the_feature_extractor():
    agent = make_agent_with(Curl(tau=0.25))
    key, query = agent.methods["method"].key_encoder.projection[0].bias, agent.network.vision.projection[0].bias
    query.data.fill_(8)
    agent.methods["method"].after_update()
    assert (key == 2).all() and not key.requires_grad


@pytest.mark.parametrize("component_class", [Autoencoder, Vae, Curl])
def test_the_loss_trains_only_the_feature_extractor_and_decreases(component_class):
    method = component_class()
    agent = make_agent_with(method)
    steps = Rollouts(agent.task, agent, num_envs=8).collect_batch()
    initial_loss = method.loss(steps, agent.network.vision(steps.image))
    initial_loss.backward()
    names_with_gradient = {
        name for name, value in agent.network.named_parameters() if value.grad is not None and value.grad.any()
    }
    assert names_with_gradient == {f"vision.{name}" for name, _ in agent.network.vision.named_parameters()}
    train_agent(agent, 2000 if component_class is Curl else 1024, validation_episodes=1)
    assert method.loss(steps, agent.network.vision(steps.image)) < 0.9 * initial_loss


def test_a_shift_is_constant_within_a_sequence_and_takes_every_allowed_offset():
    image = torch.zeros(300, 3, 9, 9, 3, dtype=torch.uint8)
    image[:, :, 4, 4] = 255
    positions = apply_random_shift(image, 2)[..., 0].nonzero()[:, 2:].view(300, 3, 2)
    assert (positions == positions[:, :1]).all()
    assert set(map(tuple, positions[:, 0].tolist())) == {(row, column) for row in range(2, 7) for column in range(2, 7)}


def test_with_rad_the_ppo_ratio_starts_at_one_and_next_frames_have_the_same_shift(monkeypatch):
    log_prob_differences, matches = [], []

    def record_policy_losses(log_prob, old_log_prob, *arguments):
        log_prob_differences.append((log_prob - old_log_prob).abs().max().item())
        return compute_policy_losses(log_prob, old_log_prob, *arguments)

    class BatchChecker(Method):
        def loss(self, steps, features):
            is_continuing = ~steps.done[:, :-1]
            matches.append(torch.equal(steps.next_image[:, :-1][is_continuing], steps.image[:, 1:][is_continuing]))

    monkeypatch.setattr("lgrl.agents.actor_critic.compute_policy_losses", record_policy_losses)
    task = NavigationTask(image_size=(16, 16))
    train_agent(
        ActorCritic(task, make_network(task), {"rad": Rad(), "checker": BatchChecker()}), 128, validation_episodes=1
    )
    assert log_prob_differences[0] < 1e-5 < log_prob_differences[-1] and matches == [True] * 8


@pytest.mark.parametrize("component_class", [ActorCritic, Drqn])
def test_the_agent_and_other_methods_train_on_the_shifted_frames(component_class):
    checks = []

    class BatchChecker(Method):
        def augment(self, image):
            self.shifted = image
            return image

        def loss(self, steps, features):
            shifted = self.shifted[:, : features.shape[1]]
            assert (steps.image[:, None] == shifted).flatten(2).all(dim=2).any(dim=1).all() and features.requires_grad
            torch.testing.assert_close(features, agent.network.vision(steps.image), atol=1e-4, rtol=0)
            checks.append((steps.image[:, :, 0, 0] != steps.image[:, :, 0, 3]).any())  # equal without a shift

    settings = {"epochs": 1} if component_class is ActorCritic else {}
    agent = component_class(Doors(), make_network(Doors()), {"rad": Rad(), "checker": BatchChecker()}, **settings)
    train_agent(agent, 256)
    assert any(checks)
