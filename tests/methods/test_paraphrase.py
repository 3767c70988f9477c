"""Alignment, and the commands that take an aligned agent."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from tokenizers import Tokenizer

import lgrl
from lgrl.envs.navigation import NavigationTask
from lgrl.methods.alignment_data import AlignmentData
from lgrl.training.loading import open_run

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "stored" / "format_2"
TREE_SENTENCES = ["Get the tree", "could you head for the oak, please?", "I'd like some shade", "go to teh tree"]
TRUST = ["--trust", "probes"]
TABLE = "goal;text\nTree;could you head for the oak?\ntoy;go to the pine\npiano;find the piano\n"


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def aligned_run(v1_run, tmp_path_factory):
    prior = shutil.copytree(v1_run, tmp_path_factory.mktemp("aligned") / "prior")
    prior_files, random_state = read_files(prior), torch.get_rng_state()
    lgrl.align(prior, run_dir := prior.with_name("run"))
    assert read_files(prior) == prior_files and torch.equal(torch.get_rng_state(), random_state)
    return run_dir


def test_every_wording_gets_the_embedding_of_the_tasks_own_instruction(aligned_run, v1_run):
    original, aligned = open_run(v1_run).agent, open_run(aligned_run).agent
    expected = original.network.embed_missions(original.missions.encode_texts(["Get the tree"] * 4))
    embeddings = aligned.network.embed_missions(aligned.missions.encode_texts(TREE_SENTENCES))
    torch.testing.assert_close(embeddings, expected, atol=0.03, rtol=0)
    before, after = (json.loads((directory / "summary.json").read_text()) for directory in (v1_run, aligned_run))
    assert after["success_rate"] == pytest.approx(before["success_rate"], abs=0.01)
    assert (after["alignment"]["corpus"], after["alignment"]["sentence_count"]) == ("objects", 30_000)


def test_a_negated_or_unrelated_sentence_has_no_goal(aligned_run):
    agent = lgrl.load(aligned_run)
    sentences = ["Go to the tree", "do not go to the tree", "tell me a joke"]
    assert [agent.interpret(sentence)[0] for sentence in sentences] == ["tree", None, None]
    assert list(map(agent.given, sentences)) == sentences
    assert agent.interpret("find the tree " * 70)[1] > 0  # there is no limit on the number of tokens


def test_play_sets_up_the_goal_of_the_sentence(aligned_run, run_lgrl, run_expecting_error, tmp_path):
    command = ["play", aligned_run, "--out", gif_path := tmp_path / "play.gif", "--episodes", 3]
    output = run_lgrl(*command, "my head hurts, fetch the medkit").out
    assert "Taken to mean: medicine" in output and output.count(": reached medicine") >= 2
    first_gif = gif_path.read_bytes()
    run_lgrl(*command, "my head hurts, fetch the medkit", "--seed", 1)
    assert gif_path.read_bytes() != first_gif
    assert "matches no goal" in run_lgrl(*command, "tell me a joke", "--episodes", 1, "--render_size", 128).out
    with Image.open(gif_path) as image:
        assert 128 < image.height < 288
    assert "--seed must be" in run_expecting_error(*command, "tree", "--seed", -1)


def test_a_table_is_scored_beside_the_tasks_own_wording(aligned_run, run_lgrl, tmp_path):
    (table_path := tmp_path / "table.csv").write_text(TABLE)
    command = ["test", "--run_dir", aligned_run, "--sentences", table_path, "--episodes", 100]
    score = run_lgrl(*command, "--json").json
    failing, passing = score["sentences"]
    assert (failing["goal"], failing["interpreted_goal"], failing["episodes"]) == ("toy", "tree", 50)
    assert failing["successes"] < 30 < failing["own_wording_successes"]
    assert passing["goal"] == "tree" and passing["successes"] == passing["own_wording_successes"] > 30
    assert score["success_rate"] == (failing["successes"] + passing["successes"]) / 100
    assert score["interpretation_accuracy"] == 0.5 and list(score["skipped_goals"]) == ["piano"]
    output = run_lgrl(*command).out
    assert "'go to the pine', for 'toy', taken to mean 'tree'" in output and "goal 'piano'" in output


def test_a_sentence_that_the_encoder_refuses_counts_as_a_failure(run_lgrl, run_expecting_error, tmp_path):
    (table_path := tmp_path / "table.tsv").write_text("goal\ttext\nbed\tfind a bed\nbed\txyzzy bed\n")
    command = ["test", "--run_dir", STORED / "homes", "--sentences", table_path, "--episodes", 20]
    score = run_lgrl(*command, "--json").json
    assert [row["successes"] > 0 for row in score["sentences"]] == [False, True]
    assert list(score["refused_sentences"]) == ["xyzzy bed"]
    table_path.write_text("goal\ttext\nunicorn\tfind it\n")
    assert "'unicorn'" in run_expecting_error(*command)


def test_the_exported_text_encoder_takes_any_sentence(aligned_run, run_lgrl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_lgrl("export", aligned_run, "--out", "agent.onnx")
    sentences = [*TREE_SENTENCES, "tell me a joke", "duck"]
    encodings = Tokenizer.from_file("agent.tokenizer.json").encode_batch(sentences)
    inputs = {"token_ids": np.array([encoding.ids for encoding in encodings])}
    (vectors,) = onnxruntime.InferenceSession("agent.text.onnx").run(None, inputs)
    expected = open_run(aligned_run).agent.missions.encode_texts(sentences)["goal_embedding"]
    np.testing.assert_allclose(vectors, expected, atol=1e-4)
    namespace = {}
    for code in re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/export.md").read_text(), re.S | re.M):
        exec(code, namespace)
    assert namespace["info"]["is_success"]
    np.testing.assert_allclose(namespace["mission"][0], namespace["vectors"]["Get the toy"], atol=1e-4)


def test_word_saliency_falls_on_the_goals_name(aligned_run, run_lgrl, tmp_path):
    options = ["--episodes", 1, "--of", "discriminator", "--method", "gradient", "--out", tmp_path / "saliency"]
    run_lgrl("saliency", aligned_run, *options)
    with (tmp_path / "saliency" / "words.csv").open() as file:
        shares = {row["word"]: float(row["share"]) for row in csv.DictReader(file)}
    assert list(shares) == ["Get", "the", "tree"] and shares["tree"] > 0.99


@pytest.mark.parametrize("agent", ["ppo", "drqn"])
def test_the_method_leaves_training_unchanged_and_an_aligned_copy_continues(
    agent, doors_options, doors_drqn_options, run_lgrl, tmp_path
):
    command = ["fit", *(doors_options if agent == "ppo" else doors_drqn_options), "-c", "encoder/onehot"]
    command += ["--steps", 256, "--data.test_episodes", 6]
    method = ["-c", "method/paraphrase", "--methods.paraphrase.sentence_count", 200]
    run_lgrl(*command, "--run_dir", tmp_path / "plain")
    assert "Aligning" in run_lgrl(*command, *method, "--run_dir", tmp_path / "method").err
    run_lgrl("align", "--prior", tmp_path / "plain", "--run_dir", tmp_path / "copy", "--sentence_count", 200, *TRUST)
    trained, copied = (torch.load(tmp_path / name / "checkpoints/best.ckpt") for name in ("method", "copy"))
    torch.testing.assert_close(trained["state_dict"], copied["state_dict"], atol=0, rtol=0)
    encoders = [content["lgrl"]["aligned_encoder"]["weights"] for content in (trained, copied)]
    torch.testing.assert_close(*encoders, atol=0, rtol=0)

    assert "from step 256" in run_lgrl(*command, *method, "--steps", 512, "--run_dir", tmp_path / "copy").err
    assert open_run(tmp_path / "copy", ["probes"]).agent.missions.aligned_encoder is not None


def test_bad_input_is_refused_before_anything_is_written(v1_run, doors_options, run_expecting_error, tmp_path):
    command = ["align", "--prior", v1_run, "--run_dir"]
    assert "inside the prior's" in run_expecting_error(*command, v1_run / "copy")
    assert "is not empty" in run_expecting_error(*command, STORED / "level")
    assert "missing.yaml" in run_expecting_error(*command, tmp_path / "new", "--corpus", "missing.yaml")
    command = ["fit", "-c", "method/paraphrase", "--run_dir", tmp_path / "new"]
    assert "missing.yaml" in run_expecting_error(
        *command, *doors_options, "--methods.paraphrase.corpus", "missing.yaml"
    )
    sampler = ["-c", "task/homes", "--task.mission_sampler", "samplers.AnyObject"]
    assert "no built-in corpus" in run_expecting_error(*command, *sampler)
    assert not list(tmp_path.iterdir())


def test_a_stored_sentence_model_needs_trust(aligned_run, run_expecting_error, tmp_path):
    config_path = shutil.copytree(aligned_run, tmp_path / "run") / "config.yaml"
    config_path.write_text(
        config_path.read_text().replace("methods.Paraphrase", "methods.Paraphrase\n    model: stranger/model")
    )
    assert "--trust stranger/model" in run_expecting_error("test", "--run_dir", tmp_path / "run")


def test_zero_shot_sentences_lack_the_new_wording_and_only_then_is_it_scored(run_lgrl, tmp_path):
    held_out_words = re.compile(r"\b(crimson|sphere|toward|approach|followed|once|near|anything)", re.IGNORECASE)
    data = AlignmentData(NavigationTask("mixed"), "levels", 500, seed=0)
    for is_zero_shot in (False, True):
        texts, _ = data.sample_sentences(2000, 0.15, is_zero_shot)
        assert len(set(texts)) > 1900 and any(map(held_out_words.search, texts)) != is_zero_shot

        run_dir = tmp_path / str(is_zero_shot)
        summary = lgrl.align(STORED / "level", run_dir, sentence_count=200, zero_shot=is_zero_shot)
        assert ("new wording" in summary.get("held_out", {})) == is_zero_shot


def test_a_default_run_is_given_any_sentence_as_it_is_and_exports_its_encoder(run_lgrl, tmp_path):
    run_lgrl("fit", "--steps", 32, "--data.validation_episodes", 1, "--data.test_episodes", 1, "--run_dir", tmp_path)
    sentence = "do not head for the xyzzy tree"
    assert "given your sentence" in run_lgrl("play", tmp_path, sentence, "-c", "encoder/spacy", "--episodes", 1).out
    run_lgrl("export", tmp_path, "--out", tmp_path / "agent.pt2", "--mission", sentence)
    token_ids = Tokenizer.from_file(str(tmp_path / "agent.tokenizer.json")).encode(sentence).ids
    vectors = torch.export.load(tmp_path / "agent.text.pt2").module()(torch.tensor([[*token_ids, 0]]))
    np.testing.assert_allclose(vectors[0], np.load(tmp_path / "agent.missions.npz")["vectors"][-1], atol=1e-6)


def test_a_run_continues_with_its_stored_encoder_and_rule_unless_others_are_given(
    doors_options, run_lgrl, run_expecting_error, tmp_path
):
    command = ["fit", *doors_options, "--run_dir", tmp_path, "--steps"]
    run_lgrl(*command, 128, "-c", "encoder/vectors", "--network.nearest_phrasing", "true")
    assert "encoder is lgrl.goals.VectorsEncoder there" in run_expecting_error(*command, 256, "-c", "encoder/subword")
    run_lgrl(*command, 256)
    config = open_run(tmp_path, ["probes"]).config
    assert (config["encoder"]["class_path"], config["network"]["nearest_phrasing"]) == (
        "lgrl.goals.VectorsEncoder",
        True,
    )
