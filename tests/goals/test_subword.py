import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lgrl.goals import GoalVectors, SubwordEncoder
from lgrl.goals.subword import TABLE_PATH, tokenize_text


def get_vectors():
    return GoalVectors("subword", SubwordEncoder)


def test_the_shipped_files_are_under_10_mb_with_their_licence():
    assert sum(path.stat().st_size for path in TABLE_PATH.parent.iterdir()) < 10_000_000
    assert "MIT License" in TABLE_PATH.with_name("LICENSE").read_text()


def test_token_ids_are_those_that_stored_agents_were_trained_on():
    assert tokenize_text("The TOASTER.") == [1002, 14180, 1127, 18]


@given(st.text(st.characters(), max_size=40))
def test_any_text_has_unit_vectors(text):
    vectors = get_vectors()
    for matrix in (vectors.get_pooled_vectors([text]), *vectors.get_token_vectors([text])):
        np.testing.assert_allclose(np.linalg.norm(matrix, axis=1), 1, atol=1e-4)


def test_command_words_are_ignored_and_related_words_are_nearer():
    texts = ["shower", "Please go to the shower", "bathtub", "toaster"]
    cosines = (pooled := get_vectors().get_pooled_vectors(texts))[1:] @ pooled[0]
    assert cosines[0] > 0.99999 and cosines[1] > 0.4 and cosines[2] < 0.1
