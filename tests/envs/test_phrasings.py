"""Parsing phrasings, training on them, and scoring held-out ones."""

import re

import numpy as np
import pytest
import torch
from probes import SMALL_NETWORK_SETTINGS, Doors

from lgrl.agents import ActorCritic
from lgrl.data import Rollouts
from lgrl.envs.phrasings import read_phrasings
from lgrl.errors import UserError
from lgrl.goals import SentenceEncoder, VectorsEncoder, encode_goals
from lgrl.goals.vectors import write_vectors
from lgrl.methods import Gace
from lgrl.networks import Network


def write_phrasings(tmp_path, text):
    (tmp_path / "custom.yaml").write_bytes(text.encode())
    return str(tmp_path / "custom.yaml")


def test_the_built_in_sets_share_no_sentence_and_synonyms_avoid_the_names():
    phrasings = read_phrasings("v1")
    groups = [phrasings.train, *phrasings.validation.values(), *phrasings.test.values()]
    sentences = [sentence for group in groups for texts in group.values() for sentence in texts]
    assert len(set(sentences)) == len(sentences) > 150
    assert not any(goal in text.lower() for goal, texts in phrasings.test["synonyms"].items() for text in texts)


@pytest.mark.parametrize(
    "text",
    [
        "bed:\n- no\n- 1984\n- Café 침대\n",
        "\ufeffbed :\r\n\r\n  -   no  \r\n  - 1984\r\n  -\r\n  - Cafe\u0301   침대\r\n  - no",
        "Train:\n  bed: [no, 1984, Café 침대]\ntest:\n",
    ],
)
def test_parsing_normalises_whitespace_line_endings_and_unicode(text, tmp_path):
    assert read_phrasings(write_phrasings(tmp_path, text)).train == {"bed": ["no", "1984", "Café 침대"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "contains no sentences"),
        ("bed:\n", "bed has no sentences"),
        ("bed:\n- Goal: bed", "quotes"),
        ("bedd: [Sleep]", "Did you mean 'bed'"),
        ("trian: {bed: [Sleep]}", "Did you mean 'train'"),
        ("bed: [Go]\nstove: [Go]", "both bed and stove"),
        ("train: {bed: [Sleep]}\ntest: {bed: [Sleep]}", "also a training"),
    ],
)
def test_an_invalid_file_raises_an_error(text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        Doors().with_phrasings(read_phrasings(write_phrasings(tmp_path, text))).require_trainable()


def test_training_samples_exactly_the_training_phrasings_and_gace_stores_them_by_goal():
    task, encoder, gace = Doors(goals=["bed", "stove"]), SentenceEncoder(), Gace()
    train = {"bed": ["Time to sleep"], "stove": ["Let us cook", "Boil water"], "shower": ["Wash"]}
    task = task.with_phrasings(read_phrasings({"train": train, "test": {"bed": ["Take a nap"]}}))
    vectors = encode_goals(encoder, task.targets, task.goals)
    agent = ActorCritic(task, Network(task, vectors, **SMALL_NETWORK_SETTINGS), {"gace": gace})
    steps = Rollouts(task, agent).collect_batch()
    agent.observe(steps)
    sampled_texts = set(agent.missions.get_texts(steps.mission_id.unique().tolist()))
    assert sampled_texts == {"Go to the bed", "Go to the stove", "Time to sleep", "Let us cook", "Boil water"}
    assert set(gace.storage.sample(200)[1].tolist()) == {1, 5}


def test_a_phrasing_is_scored_with_the_nearest_instruction_and_with_its_own_vector(
    prior_run, run_lgrl, run_expecting_error, tmp_path
):
    """The vector of `odd` is nearest to that of `shower`, but has the same embedding as that of `bed`."""
    vectors = VectorsEncoder().encode(["shower", "bed", "toaster"])
    shower, bed, toaster = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    weights = torch.load(prior_run / "checkpoints/best.ckpt")["state_dict"]
    (embedding,) = (
        weight.numpy() for name, weight in weights.items() if re.fullmatch(r"network\..*embed.weight", name)
    )
    null_space_component = shower - np.linalg.pinv(embedding) @ embedding @ shower
    odd = bed + 1.2 * null_space_component * (1 - bed @ shower) / (null_space_component @ (shower - bed))
    write_vectors(
        tmp_path / "words.txt", ["shower", "bed", "toaster", "odd", "stove"], np.stack([*vectors, odd, toaster])
    )
    command = ["test", "--run_dir", prior_run, "--trust", "probes", "--encoder.path", tmp_path / "words.txt", "--json"]
    for nearest, reported_key in ((True, "nearest_trained"), (False, "own_vector")):
        options = ["--phrasings", write_phrasings(tmp_path, "shower: [odd]"), "--network.nearest_phrasing", nearest]
        score = run_lgrl(*command, *options).json["held_out"]["custom.yaml"]
        assert score["nearest_trained"] == 1 and score["own_vector"] < 1 / 3  # the chance level
        assert score["success_rate"] == score[reported_key]
        assert [entry["instruction"] for entry in score["sentences"]["odd"].values()] == [
            "Go to the shower",
            "Go to the bed",
        ]

    assert "sentences for stove" in run_expecting_error(
        *command, "--phrasings", write_phrasings(tmp_path, "stove: [odd]")
    )
    assert "sentences for stove" in run_expecting_error(
        *command, "--phrasings", write_phrasings(tmp_path, "stove: [odd]\nbed: [bed]")
    )
    score = run_lgrl(*command, "--phrasings", tmp_path / "custom.yaml", "--goals", "stove").json
    assert list(score["held_out"]["custom.yaml"]["per_goal"]) == ["stove"]


def test_a_run_trains_on_a_file_and_is_scored_on_another(doors_options, run_lgrl, tmp_path):
    path = write_phrasings(
        tmp_path, "train: {bed: [Time to sleep], toaster: [Make toast]}\ntest: {new: {bed: [Sleep now]}}"
    )
    options = ["-c", "encoder/sentence", "--goals", "bed,toaster", "--model.entropy_weight", "0.1", "--until", "1"]
    out = run_lgrl(
        "fit", *doors_options, *options, "--phrasings", path, "--steps", "40000", "--run_dir", tmp_path / "run"
    ).out
    assert "With new: 100.0% when given the nearest trained instruction instead, and " in out
    write_phrasings(tmp_path, "Toaster: [Toast some bread]\nbed: [Find the toaster]")
    score = run_lgrl("test", "--run_dir", tmp_path / "run", "--trust", "probes", "--phrasings", path, "--json").json
    assert score["held_out"]["custom.yaml"]["per_goal"] == {"toaster": 1, "bed": 0}
