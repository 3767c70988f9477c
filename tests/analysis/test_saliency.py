import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import spearmanr

from lgrl.analysis.saliency.attribution import (
    AttributionTarget,
    compute_attribution_magnitude,
    compute_attributions,
    compute_baseline_image,
    get_context_tensors,
)
from lgrl.analysis.saliency.pictures import append_legend, make_image_grid, render_tile
from lgrl.analysis.saliency.recording import RecordedEpisodes, record_episodes, replay_episodes
from lgrl.analysis.saliency.shares import compute_region_shares
from lgrl.cli.saliency import DEFAULT_METHOD, METHODS, OUTPUTS
from lgrl.envs.arm import ArmTask, layout
from lgrl.envs.episodes import EpisodeSet
from lgrl.envs.navigation import NavigationTask
from lgrl.envs.task import FIRST_TEST_SEED
from lgrl.training.loading import open_run

STORED_RUNS = Path(__file__).parents[1] / "stored" / "format_1"


@pytest.fixture
def run(v1_run):
    return open_run(v1_run)


@pytest.fixture
def policy_inputs(run):
    return replay_episodes(run, record_episodes([run], run.task.goals, 4))


def test_replayed_memory_matches_the_agents_and_affects_attributions(run, policy_inputs):
    results = run.agent.play(EpisodeSet.from_task(run.task, FIRST_TEST_SEED, 4))
    assert policy_inputs.action.tolist() == [action for episode in results.actions for action in episode]
    with_memory = compute_attributions(AttributionTarget(run.agent, "value"), policy_inputs, "gradient")
    policy_inputs.memory.zero_()
    without_memory = compute_attributions(AttributionTarget(run.agent, "value"), policy_inputs, "gradient")
    is_init = policy_inputs.observation["is_init"].numpy()
    assert np.array_equal(with_memory[is_init], without_memory[is_init]) and not np.allclose(
        with_memory[~is_init], without_memory[~is_init]
    )


@pytest.mark.parametrize("output", OUTPUTS)
def test_integrated_gradients_sum_to_the_change_in_output(output, run, policy_inputs):
    attribution_target, image = AttributionTarget(run.agent, output), policy_inputs.observation["image"].float()
    change = (
        attribution_target(image, *get_context_tensors(policy_inputs))
        - attribution_target(compute_baseline_image(image), *get_context_tensors(policy_inputs))
    ).numpy()
    total = compute_attributions(attribution_target, policy_inputs, "integrated_gradients").sum(axis=(1, 2, 3))
    assert abs(total - change).mean() < 0.03 * abs(change).mean()


@pytest.mark.parametrize("method", METHODS)
def test_attributions_change_when_the_weights_are_randomised(method, run, policy_inputs):
    attribution_target, policy_inputs = AttributionTarget(run.agent, "action"), policy_inputs[:12]
    trained = compute_attribution_magnitude(compute_attributions(attribution_target, policy_inputs, method))
    assert np.array_equal(
        trained, compute_attribution_magnitude(compute_attributions(attribution_target, policy_inputs, method))
    )
    for layer in run.agent.modules():
        if hasattr(layer, "reset_parameters"):
            layer.reset_parameters()
    randomised = compute_attribution_magnitude(compute_attributions(attribution_target, policy_inputs, method))
    # Integrated gradients and occlusion stay correlated, as both depend on the frame's own contrast.
    assert spearmanr(trained.ravel(), randomised.ravel()).statistic < 0.7


def test_the_default_method_shows_the_goal_only_for_trained_weights(run):
    recording = record_episodes([run], run.task.goals, 8)
    goal_masks = recording.mask == recording.goal_mask_id[:, None, None]
    frames = np.flatnonzero((goal_masks.mean(axis=(1, 2)) > 0.01) & (goal_masks.mean(axis=(1, 2)) < 0.2))[::3]
    target, inputs = AttributionTarget(run.agent, "action"), replay_episodes(run, recording)[frames]
    trained = compute_attribution_magnitude(compute_attributions(target, inputs, DEFAULT_METHOD))
    for layer in run.agent.modules():
        if hasattr(layer, "reset_parameters"):
            layer.reset_parameters()
    randomised = compute_attribution_magnitude(compute_attributions(target, inputs, DEFAULT_METHOD))
    pairs = zip(trained, randomised, strict=True)
    assert np.mean([spearmanr(first.ravel(), second.ravel()).statistic for first, second in pairs]) < 0.5
    trained_share, randomised_share = (
        np.mean((maps * goal_masks[frames]).sum(axis=(1, 2)) / maps.sum(axis=(1, 2))) for maps in (trained, randomised)
    )
    assert trained_share > 1.5 * randomised_share and trained_share > 4 * goal_masks[frames].mean()


def test_a_changed_pixel_does_not_turn_a_blocked_step_into_a_move():
    run = open_run("pretrained/objectnav")
    inputs = replay_episodes(run, record_episodes([run], run.task.goals, 1))[:2]
    frames = inputs.observation["image"]
    frames[1], inputs.observation["last_action"][1] = frames[0].clone(), 2  # a forward step that changed nothing
    target, context = AttributionTarget(run.agent, "value"), get_context_tensors(inputs[1:])
    image = frames[1:].float()
    changed_image = image.clone()
    changed_image[0, 0, 0, 0] += 1
    assert target(changed_image, *context).item() == pytest.approx(target(image, *context).item(), abs=1e-3)


def test_the_legend_has_the_colors_of_the_tiles():
    frame, mask, heatmap = np.full((8, 200, 3), 128, np.uint8), np.full((8, 200), -1), np.zeros((8, 200))
    mask[3, 10], mask[3, 20], heatmap[:, 100:] = 0, 1, 1
    tile = render_tile(frame, mask, 0, heatmap)
    grid = make_image_grid(["a"], [("b", [tile])])
    for has_outlines, missing_count in ((True, 0), (False, 2)):
        legend = np.asarray(append_legend(grid, has_outlines))[grid.height :]
        assert len({color for _, color in tile.getcolors()} - set(map(tuple, legend.reshape(-1, 3)))) == missing_count


def test_region_shares_match_reference_values():
    mask = np.array([[[0, 1, -1, -1]], [[0, 0, -1, -1]], [[1, 0, 0, -1]]])
    heatmap = np.array([[[2, 1, 1, 0]], [[5, 5, 0, 0]], [[0, 0, 0, 7]]], float)
    recording = RecordedEpisodes(np.array([0, 0, 1]), None, None, target=np.array([0, 0, 1]), mask=mask)
    shares = {(share.frames, share.region): share for share in compute_region_shares(recording, heatmap)}
    assert shares["all", "goal"].attribution == pytest.approx(((0.75 + 0) / 2, 0, 0.75))
    assert shares["all", "goal"].pixels.mean == pytest.approx((0.375 + 0.25) / 2)
    assert shares["goal and another in view", "other targets"].attribution.mean == pytest.approx(0.125)


def test_masks_match_object_positions():
    env_indices = np.arange(20)
    task = NavigationTask()
    simulator = task.simulator(20)
    frames, masks = simulator.reset(env_indices, env_indices)["image"], simulator.render_masks(env_indices)
    assert np.array_equal(frames, simulator._backend.render_observations(env_indices)["image"])
    assert set(np.unique(masks)) == {-1, 0, 1, 2, 3}
    for env_index, target in zip(
        *np.nonzero([[(mask == target).sum() > 8 for target in range(4)] for mask in masks]), strict=True
    ):
        (x, z, heading), object_pose = simulator.state.pose[env_index], simulator.state.object_poses[env_index, target]
        column = 23.5 + task.world.focal_length * np.tan(heading - np.arctan2(z - object_pose[1], object_pose[0] - x))
        assert abs(np.nonzero(masks[env_index] == target)[1].mean() - column.clip(0, 47)) < 4

    arm = ArmTask().simulator(2)
    frames, masks = arm.reset(env_indices[:2], env_indices[:2])["image"], arm.render_masks(env_indices[:2])
    assert (
        [frames[masks == box].mean(axis=0).argmax() for box in range(3)]
        == [0, 1, 2]
        == [np.argmax(colour) for colour in list(layout.COLOURS.values())[:3]]
    )


def test_page_compares_several_runs_on_the_same_frames(v1_run, run_lgrl, tmp_path):
    other_run = shutil.copytree(STORED_RUNS / "drqn", tmp_path / "=<b>run")
    output_directory = tmp_path / "out"
    stdout = run_lgrl(
        "saliency", v1_run, other_run, "--method", "gradient,grad-cam", "--episodes", 8, "--out", output_directory
    ).out
    assert "other targets" in stdout and Image.open(output_directory / "grad_cam.gif").n_frames > 2
    arrays = np.load(output_directory / "attributions.npz")
    assert arrays["gradient"].shape == (2, *arrays["image"].shape) and arrays["mask"].shape == arrays["image"].shape[:3]
    page = (output_directory / "index.html").read_text()
    assert page.count('src="data:image/') == 6 == page.count("src=") and "<b>" not in page
    with (output_directory / "shares.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["run"] for row in rows} == {"v1", "'=<b>run"}
    assert sum(float(row["attribution"]) for row in rows[:3]) == pytest.approx(1, abs=1e-4)


@pytest.fixture(scope="module", params=["a2c", "drqn", "sac"])
def stored_run_and_inputs(request):
    run = open_run(STORED_RUNS / request.param)
    return run, replay_episodes(run, record_episodes([run], run.task.goals, 1))[:6]


@pytest.mark.parametrize("output", OUTPUTS)
def test_every_method_gives_nonconstant_attributions_for_every_agent(stored_run_and_inputs, output):
    run, policy_inputs = stored_run_and_inputs
    maps = [
        compute_attribution_magnitude(compute_attributions(AttributionTarget(run.agent, output), policy_inputs, method))
        for method in METHODS
    ]
    assert all(
        heatmap.shape == policy_inputs.observation["image"].shape[:3] and np.isfinite(heatmap).all() for heatmap in maps
    )
    # Each map varies over the pixels of a frame, so neither zeros nor any other constant passes.
    is_varying = {
        method: bool(np.ptp(heatmap, axis=(1, 2)).any()) for method, heatmap in zip(METHODS, maps, strict=True)
    }
    assert is_varying == dict.fromkeys(METHODS, True)


def test_invalid_saliency_requests_are_rejected(prior_run, run_expecting_error, tmp_path):
    options = ["--out", tmp_path / "out", "--trust", "probes"]
    assert "no discriminator" in run_expecting_error("saliency", prior_run, "--of", "discriminator", *options)
    assert "same frames" in run_expecting_error("saliency", STORED_RUNS / "ppo", STORED_RUNS / "sac", *options)
    assert "Did you mean 'occlusion'" in run_expecting_error(
        "saliency", STORED_RUNS / "ppo", "--method", "oclusion", *options
    )
    assert not (tmp_path / "out").exists()


def test_long_run_name_is_drawn_at_full_font_size():
    def count_text_rows(name):
        image = np.asarray(make_image_grid([""], [(name, [Image.new("RGB", (50, 50))])]))[:, :100]
        return (image != image[0, 0]).any(axis=(1, 2)).sum()

    assert count_text_rows("HHHHHHHH" * 4) == count_text_rows("HHHHHHHH") > 8
