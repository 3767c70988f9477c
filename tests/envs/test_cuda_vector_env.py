"""`gymnasium.make_vec` and `lgrl.torchrl` with the backend cuda."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

import lgrl.torchrl
from lgrl.errors import UserError

pytestmark = pytest.mark.usefixtures("cuda_target")
ENV_ID, SETTINGS = "lgrl/NavV1-v0", {"image_size": (16, 24), "mission": "tokens"}


def make_envs(num_envs=6, **settings):
    return (gymnasium.make_vec(ENV_ID, num_envs, backend=name, **SETTINGS | settings) for name in ("cuda", "batched"))


def assert_same_observation(actual, expected, index=slice(None)):
    np.testing.assert_array_equal(actual["mission"][index].cpu(), expected["mission"])
    assert abs(actual["image"][index].cpu().numpy() - expected["image"].astype(int)).mean() < 1.5


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_first_episodes_match_the_cpu_and_later_ones_start_as_the_mode_says(mode, cuda_target):
    (env, reference), is_first_episode = make_envs(autoreset_mode=mode, max_episode_steps=9), np.ones(6, bool)
    assert env.single_observation_space == reference.single_observation_space
    assert_same_observation(env.reset(seed=3)[0], reference.reset(seed=3)[0])
    lengths, had_ended, success_count = np.zeros(6, int), np.zeros(6, bool), 0
    for _ in range(40):
        actions = reference.get_expert_actions()
        observation, reward, terminated, truncated, info = env.step(torch.tensor(actions, device=cuda_target))
        expected = reference.step(actions)
        assert observation["image"].device.type == reward.device.type == cuda_target.type
        for actual, values in zip((reward, terminated, truncated), expected[1:4], strict=True):
            np.testing.assert_allclose(actual.cpu().numpy()[is_first_episode], values[is_first_episode], rtol=1e-6)
        done = (terminated | truncated).cpu().numpy()
        for index in np.flatnonzero(done & is_first_episode):
            if mode == AutoresetMode.SAME_STEP:
                assert_same_observation(info["final_obs"], expected[4]["final_obs"][index], index)
                assert not torch.equal(info["final_obs"]["image"][index], observation["image"][index])
            else:
                assert_same_observation(observation, {key: each[index] for key, each in expected[0].items()}, index)
            success_count += int(info.get("final_info", info)["is_success"][index])
        is_reset_step = had_ended & (mode == AutoresetMode.NEXT_STEP)
        np.testing.assert_array_equal(reward.cpu() == 0, is_reset_step)
        lengths = lengths * ~had_ended + ~is_reset_step
        np.testing.assert_array_equal(truncated.cpu(), lengths == 9)
        is_first_episode, had_ended = is_first_episode & ~done, done
    assert success_count and not is_first_episode.any()


def test_a_seed_fixes_all_episodes():
    def play_episodes(seed):
        env.reset(seed=seed)
        return torch.stack([env.step([2] * 6)[0]["image"] for _ in range(70)])

    env, _ = make_envs(max_episode_steps=2)
    frames = play_episodes(1)
    assert not torch.equal(frames[-1], play_episodes(2)[-1]) and torch.equal(frames, play_episodes(1))


def test_test_episodes_are_those_of_the_cpu():
    (env, reference), options = make_envs(), {"split": "test", "episode": list(range(6))}
    assert_same_observation(env.reset(options=options)[0], reference.reset(options=options)[0])


def test_without_autoreset_only_the_masked_environments_are_reset():
    env, _ = make_envs(2, autoreset_mode=AutoresetMode.DISABLED, max_episode_steps=1)
    env.reset(seed=0)
    final = env.step([0, 0])[0]["image"]
    observation, _ = env.reset(options={"reset_mask": torch.tensor([True, False])})
    assert [torch.equal(*pair) for pair in zip(observation["image"], final, strict=True)] == [False, True]
    with pytest.raises(ResetNeeded, match=r"environments \[1\]"):
        env.step([0, 0])


@pytest.mark.parametrize("actions", [[0, 3], [-1, 0], [0.0, 1.0], [0], [True, False]])
def test_invalid_actions_are_refused(actions):
    env, _ = make_envs(2)
    env.reset(seed=0)
    with pytest.raises(UserError, match=r"one of 0 \(left\), 1 \(right\), 2 \(forward\)"):
        env.step(torch.tensor(actions))


def test_text_missions_are_refused():
    with pytest.raises(UserError, match='mission must be "tokens" or "vector"'):
        gymnasium.make_vec(ENV_ID, 2, backend="cuda", mission="text")


def test_torchrl_rolls_out_across_episodes(cuda_target):
    env = lgrl.torchrl.make_vec_env(ENV_ID, 4, backend="cuda", max_episode_steps=3, **SETTINGS)
    env.set_seed(0)
    rollout = env.rollout(
        7, lambda tensordict: tensordict.set("action", tensordict["mission"][:, 0] * 0), break_when_any_done=False
    )
    assert rollout["image"].device.type == cuda_target.type
    assert rollout["next", "truncated"][0, :, 0].tolist() == [False, False, True] * 2 + [False]
    continues = (rollout["next", "image"][:, :-1] == rollout["image"][:, 1:]).flatten(2).all(dim=2)
    assert torch.equal(continues, ~rollout["next", "done"][:, :-1, 0])
