import json

import pytest
import torch
import yaml
from PIL import Image

FAST_OPTIONS = ["--trust", "probes", "--data.validate_every", "256", "--data.test_episodes", "120"]
FAST_OPTIONS += ["--curriculum.episodes_per_goal", "40"]


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def read_summary(directory):
    return json.loads((directory / "summary.json").read_text())


def convert_joint_run_to_format_2(directory):
    """Give the curriculum of the run in `directory` its name in format 2."""
    config_path, checkpoint_path = directory / "config.yaml", directory / "checkpoints/last.ckpt"
    config, checkpoint = yaml.safe_load(config_path.read_text()), torch.load(checkpoint_path)
    config["format"] = checkpoint["lgrl"]["format"] = 2
    config["curriculum"]["class_path"] = "lgrl.training.together.Together"
    checkpoint["callbacks"]["Together"] = checkpoint["callbacks"].pop("JointCurriculum")
    config_path.write_text(yaml.safe_dump(config, sort_keys=False))
    torch.save(checkpoint, checkpoint_path)


def test_learn_adds_goals_by_similarity_into_an_ordinary_run_directory(prior_run, run_lgrl, tmp_path):
    prior_files = read_files(prior_run)
    out = run_lgrl(
        "learn", "--prior", prior_run, "--goals", "stove,Bathtub", *FAST_OPTIONS, "--run_dir", tmp_path / "a"
    ).out
    summary = read_summary(tmp_path / "a")
    stages = summary["lifelong"]["stages"]
    assert [(stage["goal"], stage["starts_as"]) for stage in stages] == [("bathtub", "shower"), ("stove", "toaster")]
    assert summary["env_steps"] == sum(stage["steps"] for stage in stages)
    # From the farthest goals, the two stages take seven or more validations together.
    assert all(stage["passed"] for stage in stages) and sum(stage["steps_to_learn"] for stage in stages) <= 3 * 256
    assert min(rate for stage in stages for rate in stage["test"].values()) >= 0.9
    assert f"+ stove ({stages[1]['steps']:,} steps)" in out and Image.open(tmp_path / "a" / "stages.png").width > 300
    assert read_files(prior_run) == prior_files

    run_lgrl("learn", "--prior", tmp_path / "a", "--goals", "nightstand", *FAST_OPTIONS, "--run_dir", tmp_path / "b")
    per_goal = run_lgrl("test", "--run_dir", tmp_path / "b", "--trust", "probes", "--json").json["per_goal"]
    assert len(per_goal) == 6 and min(per_goal.values()) >= 0.9
    run_lgrl("fit", "-c", tmp_path / "b" / "config.yaml", "--trust", "probes", "--run_dir", tmp_path / "c")
    assert read_summary(tmp_path / "c")["lifelong"] == read_summary(tmp_path / "b")["lifelong"]


def test_a_goal_that_starts_as_the_farthest_is_learned_and_earlier_goals_are_retained(prior_run, run_lgrl, tmp_path):
    options = ["--goals", "bathtub", "--curriculum.start_as", "farthest"]
    run_lgrl("learn", "--prior", prior_run, *options, *FAST_OPTIONS, "--run_dir", tmp_path)
    (stage,) = read_summary(tmp_path)["lifelong"]["stages"]
    assert (stage["starts_as"], stage["passed"]) == ("toaster", True)
    assert stage["steps_to_learn"] > 256 and min(stage["test"].values()) >= 0.9


def test_a_budget_that_ends_early_is_reported(prior_run, run_lgrl, tmp_path):
    options = ["--goals", "bathtub,stove", "--curriculum.start_as", "bed", "--steps", "64"]
    out = run_lgrl("learn", "--prior", prior_run, *options, *FAST_OPTIONS, "--run_dir", tmp_path).out
    assert "not passed" in out and "The budget ended before: stove" in out
    assert read_summary(tmp_path)["mastered"] == ["shower", "bed", "toaster"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--goals", "shower"], "already mastered shower"),
        (["--goals", "bathtb"], "Did you mean 'bathtub'"),
        (["--goals", "stove", "-c", "encoder/sentence"], "Use the encoder that it was trained with"),
        (["--goals", "stove", "-c", "task/v1"], "keeps the prior's task"),
        (["--goals", "stove", "--network.memory", "8"], "use its agent, network and methods"),
        (["--goals", "stove", "--until", "0.9"], "--curriculum.success"),
        ([], "--goals are required"),
    ],
)
def test_invalid_options_are_rejected(options, message, prior_run, run_expecting_error, tmp_path):
    assert message in run_expecting_error(
        "learn", "--prior", prior_run, *options, *FAST_OPTIONS, "--run_dir", tmp_path / "new"
    )
    assert not (tmp_path / "new").exists()


def test_a_ppo_agent_learns_its_new_goals_jointly_and_retains_the_earlier_ones(
    doors_options, run_lgrl, run_expecting_error, tmp_path
):
    prior_options = ["--goals", "shower,bed", "-c", "method/imitation", "--until", 1, "--run_dir", tmp_path / "prior"]
    run_lgrl("fit", *doors_options, *prior_options)
    command = ["learn", "--prior", tmp_path / "prior", "--trust", "probes", "--data.validate_every", 1024]
    command += ["--model.decay_steps", 276_480, "--methods.imitation.decay_steps", 150_000]  # an extension keeps them
    command += ["--model.learning_rate", 0.003, "--run_dir", tmp_path / "more", "--goals"]
    assert "has already been trained on bed" in run_expecting_error(*command, "bed,stove")
    assert "not passed" in run_lgrl(*command, "toaster,stove", "--steps", 256).out
    initial_success = read_summary(tmp_path / "more")["lifelong"]["before"]
    convert_joint_run_to_format_2(tmp_path / "more")  # which the next command must migrate and continue
    assert "+ 2 goals" in run_lgrl(*command, "toaster,stove", "--steps", 30_000).out
    summary = read_summary(tmp_path / "more")
    before, (stage,) = (summary["lifelong"][key] for key in ("before", "stages"))
    assert before == initial_success
    assert before["earlier goals"] == 1 and before["toaster"] < 0.5 and summary["privileged"] == ["expert_action"]
    assert "imitation/loss" not in (tmp_path / "more/metrics.csv").read_text()  # the expert only guides
    assert stage["passed"] and stage["steps"] < 30_000 and min(summary["per_goal"].values()) >= 0.9


def test_the_run_directory_cannot_be_inside_the_prior_directory(prior_run, run_expecting_error):
    assert "never changed" in run_expecting_error(
        "learn", "--prior", prior_run, "--goals", "stove", *FAST_OPTIONS, "--run_dir", prior_run / "new"
    )


def test_transfer_prints_its_prior_goal_logs_its_shares_and_evaluates_without_the_prior(
    prior_run, doors_drqn_options, run_lgrl, tmp_path
):
    options = ["-c", "method/transfer", "--goals", "stove", "--task.delay", "1", "--steps", "256", "--trust", "probes"]
    similarity_options = ["--methods.transfer.similarity", "encoder/spacy"]
    err = run_lgrl(
        "fit", *doors_drqn_options, *options, *similarity_options, "--prior", prior_run, "--run_dir", tmp_path
    ).err
    assert "en_core_web_lg" in err and "stove follows toaster" in err
    assert "transfer/prior_share" in (tmp_path / "metrics.csv").read_text()
    config = tmp_path / "config.yaml"
    config.write_text(config.read_text().replace(str(prior_run), "deleted"))
    assert run_lgrl("test", "--run_dir", tmp_path, "--trust", "probes", "--json").json["episodes"] == 120
