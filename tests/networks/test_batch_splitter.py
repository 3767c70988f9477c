import pytest
import torch
from torch import nn

from lgrl.experiments.benchmark.training import build_preset_run
from lgrl.networks.batch_splitter import BatchSplitter, can_split_batch

FLOAT32_SETTINGS = {"bfloat16": False}
DATA_SETTINGS = {"num_envs": 5, "rollout_steps": 4}


@pytest.mark.parametrize(
    "presets",
    [
        ("task/v1", "method/gdan"),
        ("task/v1", "method/gdan", "network/paper"),
        ("task/relations", "encoder/vectors", "method/gdan"),
    ],
    ids=" ".join,
)
def test_split_batch_has_the_outputs_and_gradients_of_the_full_batch(presets):
    torch.manual_seed(0)
    run = build_preset_run(*presets, data=DATA_SETTINGS, network=FLOAT32_SETTINGS)
    agent, steps = run.agent.train(), run.data.collect_batch()
    splitter = BatchSplitter(agent.parameters())

    def forward_with_target(batch):
        return *agent.encode(batch), 2 * batch["reward"]

    def compute_gradients(run_pass):
        agent.zero_grad()
        features, output, target = run_pass(forward_with_target, steps)
        assert not target.requires_grad
        loss = (output.sin().sum(dim=-1) * (target + torch.arange(5)[:, None])).mean() + features.square().mean()
        (loss + agent.network.vision(steps.image[0]).mean()).backward()  # as a method's extra forward pass does
        return output, {
            name: parameter.grad for name, parameter in agent.named_parameters() if parameter.grad is not None
        }

    expected, actual = compute_gradients(lambda forward_pass, steps: forward_pass(steps)), compute_gradients(splitter)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(compute_gradients(splitter), actual, rtol=0, atol=0)
    splitter.close()


def test_batch_is_not_split_with_batch_norm_or_a_custom_module():
    class CustomModule(nn.Module):
        pass

    network = build_preset_run("task/v1").agent.network
    assert can_split_batch(network) and not can_split_batch(nn.Sequential(network, CustomModule()))
    assert not can_split_batch(build_preset_run("task/v1", network={"normalisation": "batch"}).agent.network)
