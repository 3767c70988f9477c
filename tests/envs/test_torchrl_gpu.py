"""`lgrl.torchrl` under a CUDA policy. Skipped without a CUDA device."""

from contextlib import closing

import pytest
import torch
from tensordict.nn import TensorDictModuleBase
from torch import nn

from lgrl.torchrl import make_vec_env

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    pytest.mark.parametrize("env_id", ["lgrl/NavV1-v0", "lgrl/Homes-v0"]),
]
GPU = "cuda:0"
NUM_ENVS, STEP_COUNT = 8, 30


class ChecksumPolicy(TensorDictModuleBase):
    """Acts on the image in integer arithmetic, so every device gives the same actions."""

    def __init__(self, device):
        super().__init__()
        self.in_keys, self.out_keys = ["image"], ["action"]
        self.max_action = nn.Parameter(torch.tensor(2.0, device=device), requires_grad=False)

    def forward(self, tensordict):
        assert tensordict["image"].device == self.max_action.device
        return tensordict.set("action", (tensordict["image"].sum((1, 2, 3)) % 8).minimum(self.max_action.long()))


def make_seeded_env(env_id, **settings):
    env = make_vec_env(env_id, NUM_ENVS, **settings, **({"max_steps": 20} if "Homes" in env_id else {}))
    env.set_seed(0)
    return env


def assert_same_steps(actual, expected):
    assert expected["next", "done"].any()
    for key in ("image", "mission", "action", *(("next", name) for name in ("image", "reward", "done", "is_success"))):
        assert torch.equal(actual[key].cpu(), expected[key]), key


@pytest.mark.parametrize("env_device", ["cpu", GPU])
@pytest.mark.parametrize("break_when_all_done", [False, True])
def test_a_rollout_under_a_cuda_policy_equals_the_cpu_rollout(env_id, env_device, break_when_all_done):
    settings = {"break_when_any_done": False, "break_when_all_done": break_when_all_done}
    with closing(make_seeded_env(env_id)) as cpu_env, closing(make_seeded_env(env_id, device=env_device)) as env:
        expected = cpu_env.rollout(STEP_COUNT, ChecksumPolicy("cpu"), **settings)
        actual = env.rollout(STEP_COUNT, ChecksumPolicy(GPU), auto_cast_to_device=env_device == "cpu", **settings)
    assert actual.device == torch.device(env_device)
    assert_same_steps(actual, expected)


@pytest.mark.parametrize("device_keyword", ["device", "policy_device"])
def test_a_collector_with_a_cuda_policy_equals_the_cpu_collector(env_id, device_keyword):
    from torchrl.collectors import Collector

    batches, frame_count = [], NUM_ENVS * STEP_COUNT
    for device in (GPU, "cpu"):
        settings = {"frames_per_batch": frame_count, "total_frames": frame_count, device_keyword: device}
        policy = ChecksumPolicy(device)
        collector = Collector(make_seeded_env(env_id), policy, auto_register_policy_transforms=False, **settings)
        batches.append(next(iter(collector)).clone())
        collector.shutdown()
    assert_same_steps(*batches)


def test_cuda_actions_and_masks_are_accepted_by_an_environment_on_the_cpu(env_id):
    results = []
    for device in (GPU, "cpu"):
        with closing(make_seeded_env(env_id)) as env:
            start, mask = env.reset().clear_device_(), torch.arange(NUM_ENVS, device=device) % 2 == 0
            start.update({"action": torch.full((NUM_ENVS,), 2, device=device), "_step": mask})
            results.append(env.step(start)["next", "image"])
    assert torch.equal(*results)
