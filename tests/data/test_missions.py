"""Text is encoded in the data layer, for any number of missions."""

import json
from functools import partial

import numpy as np
import pytest
import torch
from probes import have_equal_weights, read_metrics

from lgrl.errors import UserError
from lgrl.goals import GoalEncoder, SentenceEncoder, SpacyEncoder, VectorsEncoder, cache, encode_goals
from lgrl.goals.vectors import write_vectors

SMALL_RUN_OPTIONS = ["--task.workers", 0, "--data.num_envs", 16, "--data.validate_every", 2048, "--network.memory", 32]
SMALL_RUN_OPTIONS += ["--data.validation_episodes", 100, "--data.test_episodes", 200, "--model.reward_scale", 1]


def make_fit_command(*missions):
    """Returns `lgrl fit` arguments for Lamps, where `missions` select the red lamp and the green lamp."""
    return [
        "fit",
        "--env",
        "outside_envs:Lamps-v0",
        "--task.arguments",
        json.dumps({"missions": missions}),
        *SMALL_RUN_OPTIONS,
    ]


REORDERED_MISSIONS = "red box to blue tree", "blue box to red tree"


@pytest.mark.parametrize(
    ("missions", "encoder", "advice"),
    [
        (("press 🔴", "press 🟢"), "sentence", "another"),
        (("按紅燈鍵", "按綠燈鍵"), "sentence", "another"),
        (REORDERED_MISSIONS, "vectors", "tokens"),
    ],
)
def test_missions_with_equal_vectors_are_rejected_by_name(missions, encoder, advice, run_expecting_error, tmp_path):
    message = run_expecting_error(
        *make_fit_command(*missions), "-c", f"encoder/{encoder}", "--run_dir", tmp_path / "run"
    )
    assert all(mission in message for mission in missions) and advice in message and not (tmp_path / "run").exists()


def test_missions_that_differ_only_in_articles_do_not_collide(run_lgrl, tmp_path):
    run_lgrl(
        *make_fit_command("Get a tree", "get the tree!"), "-c", "encoder/vectors", "--steps", 16, "--run_dir", tmp_path
    )


def test_word_attribution_is_concentrated_on_the_goal_word(doors_options, run_lgrl, tmp_path):
    options = ["--goals", "shower,bed,toaster", "--network.instruction", "slots", "-c", "method/imitation"]
    options += ["-c", "encoder/vectors"]
    run_lgrl("fit", *doors_options, *options, "--steps", 1024, "--run_dir", tmp_path / "run")
    run_lgrl(
        "saliency",
        tmp_path / "run",
        "--method",
        "gradient",
        "--episodes",
        3,
        "--trust",
        "probes",
        "--out",
        tmp_path / "maps",
    )
    rows = [line.split(",")[2:] for line in (tmp_path / "maps/words.csv").read_text().splitlines()[1:]]
    assert (
        sorted(word for word, share in rows if float(share) > 0.99) == ["bed", "shower", "toaster"] and len(rows) == 12
    )


def test_pooled_word_vectors_cannot_learn_word_order(run_lgrl, tmp_path, monkeypatch):
    monkeypatch.setattr("lgrl.data.missions.CollisionDetector.add", lambda *_: None)  # it would reject the run
    options = ["-c", "encoder/vectors", "--model.entropy_weight", 0.1, "--steps", 6144, "--until", 1]
    run_lgrl(*make_fit_command(*REORDERED_MISSIONS), *options, "--run_dir", tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["success_rate"] < 0.65


@pytest.mark.parametrize("instruction_encoder", ["tokens", "slots"])
def test_word_order_is_learned_from_tokens(instruction_encoder, run_lgrl, tmp_path):
    options = ["-c", "encoder/vectors", "--network.instruction", instruction_encoder, "--model.entropy_weight", 0.1]
    run_lgrl(*make_fit_command(*REORDERED_MISSIONS), *options, "--steps", 20480, "--until", 1, "--run_dir", tmp_path)
    no_encoder_options = ["--encoder.path", "absent.txt", "--trust", "outside_envs"]
    score = run_lgrl("test", "--run_dir", tmp_path, *no_encoder_options, "--controls", "--json").json
    assert score["success_rate"] > 0.95 and score["controls"]["other_instruction"] < 0.05
    assert set(score["controls"]) == {"random", "other_instruction"}


@pytest.mark.parametrize(
    "encoder", [VectorsEncoder, SpacyEncoder, SentenceEncoder, partial(SentenceEncoder, in_context=True)]
)
def test_token_vectors_preserve_order_and_are_batch_independent(encoder):
    batched, unbatched = (encode_goals(encoder(), {}, []) for _ in range(2))
    first, second = batched.get_token_vectors(REORDERED_MISSIONS)
    assert first.shape == second.shape and len(first) >= 4 and abs(first - second).max() > 0.05
    assert first.shape[1] == batched.get_pooled_vectors([*REORDERED_MISSIONS, "get the tree"]).shape[1]
    assert np.array_equal(unbatched.get_token_vectors(REORDERED_MISSIONS[1:])[0], second)
    assert np.array_equal(unbatched.get_pooled_vectors(["get the tree"]), batched.get_pooled_vectors(["get the tree"]))


def test_each_sentence_is_encoded_once_and_the_cache_is_bounded(monkeypatch):
    class RecordingEncoder(GoalEncoder):
        def __init__(self):
            self.encoded_texts = []

        def encode(self, texts):
            self.encoded_texts += texts
            return np.array([[1, float(text)] for text in texts])

    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 3 * 8)
    vectors = encode_goals(encoder := RecordingEncoder(), {"pinned": "0"}, ["pinned"])
    for texts in (["1", "2", "1"], ["3", "1"], ["4"], ["0", "1", "2"]):
        assert (np.divide(*vectors.get_pooled_vectors(texts).T[::-1])).round().tolist() == list(map(float, texts))
    assert encoder.encoded_texts == ["0", "1", "2", "3", "4", "2"]
    with pytest.raises(UserError, match="no usable vector"):
        vectors.get_pooled_vectors(["nan"])


def test_run_with_thousands_of_missions_resumes_exactly_and_has_bounded_output(run_lgrl, tmp_path):
    words = ["press", "red", "green", "lamp", *map(str, range(5000))]
    write_vectors(tmp_path / "words.txt", words, np.random.default_rng(0).normal(size=(len(words), 8)))
    command = ["fit", "--env", "outside_envs:Lamps-v0", "--task.arguments", "{numbered: 5000}", *SMALL_RUN_OPTIONS[:-2]]
    command += ["-c", "agent/drqn", "-c", "method/gace", "-c", "encoder/vectors", "--task.max_missions", 300]
    command += ["--encoder.path", tmp_path / "words.txt", "--model.epsilon_steps", 50_000]
    stdout = run_lgrl(*command, "--steps", 4096, "--run_dir", tmp_path / "uninterrupted").out
    assert len(stdout.splitlines()) < 20 and "most frequent of 19" in stdout
    assert len((rows := read_metrics(tmp_path / "uninterrupted"))[-1]) < 30 and float(rows[-1]["gace/left_out"]) > 0.9
    assert len(torch.load(tmp_path / "uninterrupted/checkpoints/last.ckpt")["lgrl"]["vectors"]) == 300
    for steps in (2048, 4096):
        run_lgrl(*command, "--steps", steps, "--run_dir", tmp_path / "extended")
    assert have_equal_weights(tmp_path / "uninterrupted", tmp_path / "extended")
