import shutil
from pathlib import Path

import numpy as np
import pytest
import spacy
from huggingface_hub import constants

from lgrl.envs.navigation import NavigationTask
from lgrl.errors import UserError
from lgrl.goals import OneHotEncoder, SentenceEncoder, SpacyEncoder, VectorsEncoder, encode_goals
from lgrl.goals.vectors import BUILT_IN_PATH

TARGETS = NavigationTask("apartment").targets
PRIORS = ["shower", "toilet", "bed", "toaster"]
FIGURE_6 = {
    "bathtub": [0.76, 0.69, 0.50, 0.38],
    "wardrobe": [0.43, 0.37, 0.39, 0.25],
    "nightstand": [0.40, 0.41, 0.53, 0.31],
    "stove": [0.43, 0.44, 0.42, 0.61],
    "table": [0.39, 0.36, 0.44, 0.25],
    "microwave": [0.40, 0.37, 0.33, 0.67],
}


def test_similarity_matches_the_papers_figure_6(run_lgrl):
    header, *rows = run_lgrl(
        "goals", "similarity", *FIGURE_6, "--to", ",".join(PRIORS), "-c", "encoder/spacy"
    ).out.splitlines()
    assert header.split() == PRIORS
    for row, (goal, expected) in zip(rows, FIGURE_6.items(), strict=True):
        name, *cells = row.split()
        actual = np.array(cells, float)
        assert (name, actual.argmax()) == (goal, np.argmax(expected))
        if goal != "nightstand":  # whose vector differs between releases of the model
            np.testing.assert_allclose(actual, expected, atol=0.0101)


def test_built_in_vectors_equal_the_export_from_spacy(run_lgrl, run_expecting_error, tmp_path):
    run_lgrl("goals", "export", "--out", tmp_path / "words.txt")
    assert (tmp_path / "words.txt").read_text() == BUILT_IN_PATH.read_text()
    np.testing.assert_array_equal(VectorsEncoder().encode(list(TARGETS)), SpacyEncoder().encode(list(TARGETS)))
    assert "exists" in run_expecting_error("goals", "export", "--out", tmp_path / "words.txt")


@pytest.mark.parametrize("encoder", [OneHotEncoder, VectorsEncoder, SpacyEncoder, SentenceEncoder])
def test_goal_vector_is_distinct_and_independent_of_other_goals(encoder):
    single_goal, all_goals = (encode_goals(encoder(), TARGETS, goals) for goals in (["bed"], list(TARGETS)))
    np.testing.assert_allclose(
        single_goal.get_pooled_vectors([TARGETS["bed"]]), all_goals.get_pooled_vectors([TARGETS["bed"]]), atol=1e-5
    )
    table = all_goals.get_pooled_vectors(list(TARGETS.values()))
    np.testing.assert_allclose(np.linalg.norm(table, axis=1), 1, atol=1e-5)
    assert (table @ table.T - np.eye(10)).max() < 0.85


def test_instruction_has_the_vector_of_its_goal():
    np.testing.assert_array_equal(*VectorsEncoder().encode(["Please go to the Shower!", "shower"]))


@pytest.mark.parametrize("encoder", [VectorsEncoder, SpacyEncoder])
def test_error_names_unknown_words(encoder):
    with pytest.raises(UserError, match="no vector for: qzxqzv, wqqxkj"):
        encoder().encode(["Get the qzxqzv", "bed", "wqqxkj"])


def test_error_names_goals_with_equal_vectors(run_expecting_error, tmp_path):
    (tmp_path / "v.txt").write_text("shower 1 2\ntoilet 1 2\nbed 2 1\n")
    options = ["--goals", "shower,bed,toilet", "--encoder.path", tmp_path / "v.txt", "--run_dir", tmp_path / "run"]
    assert "same vector to 'Go to the shower' and 'Go to the toilet'," in run_expecting_error(
        "fit", "-c", "task/apartment", *options
    )


def test_missing_or_empty_models_are_rejected(tmp_path):
    with pytest.raises(UserError, match="-m spacy download xx_absent_lg"):
        SpacyEncoder("xx_absent_lg").encode(["bed"])
    spacy.blank("en").to_disk(tmp_path / "blank")
    with pytest.raises(UserError, match="has no word vectors"):
        SpacyEncoder(str(tmp_path / "blank")).encode(["bed"])
    with pytest.raises(UserError, match="not on this machine"):
        SentenceEncoder(str(tmp_path / "absent")).encode(["bed"])


@pytest.mark.parametrize(
    "text",
    [
        "bed 1 2\ncafé 3 4.5\n",
        "2 2\nbed 1 2 \ncafé 3 4.5 ",
        "\ufeff2 2\r\n\r\nbed 1 2\r\n  \r\ncafé 3 4.5\r\n",
        "bed\t1\t2\rcafe\u0301  3   45e-1\r",
        " BED 1 2\nCafé 3 4.5\n",
        "4 2\nbed\u00a0 9 9\n\u00a0 8 8\nbed 1 2\ncafé\u00a05 7 7\ncafé 3 4.5\n",
        "Bed 9 9\nbed 1 2\nbed . . 7 7\ncafé 3 4.5\ncafé 3 4.5\n",
    ],
)
def test_vectors_file_formatting_does_not_change_the_vectors(text, tmp_path):
    (tmp_path / "v.txt").write_bytes(text.encode())
    assert VectorsEncoder(str(tmp_path / "v.txt")).encode(["bed", "café"]).tolist() == [[1, 2], [3, 4.5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "expected a word and its numbers"),
        (b"cat 1 2\nbed 1\n", "line 2: 'bed' has 1 numbers, not 2"),
        (b"cat 1 2\nbed 1,5 2\n", "line 2: '1,5' is not a number"),
        (b"cat 1 2\nbed nan 2\n", "line 2: 'nan' is not a number"),
        (b"bed 1 2\nbed 2 1\n", "line 2: 'bed' is given a second"),
        (b"1 2\nbed \xff\xfe\x80", "not UTF-8"),
    ],
)
def test_error_names_the_invalid_line_of_a_vectors_file(content, message, tmp_path):
    (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(UserError, match=message):
        VectorsEncoder(str(tmp_path / "v.txt")).encode(["bed"])


@pytest.mark.parametrize("missing", ["modules.json", "sentence_bert_config.json"])
def test_partially_cached_sentence_model_is_rejected(missing, monkeypatch, tmp_path):
    cache_directory = Path(constants.HF_HUB_CACHE, "models--sentence-transformers--all-MiniLM-L6-v2")
    shutil.copytree(cache_directory, tmp_path / "models--some--model", ignore=shutil.ignore_patterns(missing, "blobs"))
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match="only in part"):
        SentenceEncoder("some/model").encode(["bed"])


def test_spacy_model_that_fails_to_load_is_not_reported_as_missing(tmp_path):
    spacy.blank("en").to_disk(tmp_path / "model")
    (tmp_path / "model/meta.json").unlink()
    with pytest.raises(UserError, match=r"cannot be loaded.*meta\.json"):
        SpacyEncoder(str(tmp_path / "model")).encode(["bed"])
    spacy.blank("en").to_disk(tmp_path / "model")
    (tmp_path / "model/config.cfg").write_text("not a config")
    with pytest.raises(UserError, match="cannot be loaded"):
        SpacyEncoder(str(tmp_path / "model")).encode(["bed"])


def test_one_hot_vectors_have_no_similarity(run_expecting_error):
    assert "no goal is nearer" in run_expecting_error("goals", "similarity", "bed", "toilet", "-c", "encoder/onehot")
