import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lgrl.envs.navigation import FetchTask, NavigationTask, ObjectNavTask
from lgrl.errors import UserError
from lgrl.goals.corpus import read_corpus
from lgrl.goals.goal_schema import GoalSchema
from lgrl.goals.paraphrases import ParaphraseSampler, add_typo
from lgrl.methods.alignment_data import AlignmentData

CORPUS = """\
phrases:
  go: [go to, find]
  size: [small, large]
fillers:
  adjective: [red, old]
synonyms:
  door: [gate, hatch]
  <size> <noun>: [<noun> that is <size>]
patterns:
  <a>: [<go> the <a>]
  <a>, then <b>: ["<go> the <b> (after|via) the <adjective> <a> (now)"]
sentences:
  hatch: [I need air]
"""


@pytest.fixture
def write_corpus(tmp_path):
    def write_file(text):
        (path := tmp_path / "corpus.yaml").write_bytes(text.encode())
        return str(path)

    return write_file


def sample_all_sentences(source, goals, goal):
    sampler = ParaphraseSampler(read_corpus(source), goals, random.Random(0))
    return {sampler.sample_sentence(goal) for _ in range(500)}


def test_a_goal_gets_its_patterns_synonyms_rewrites_and_sentences(write_corpus):
    goals, source = ["small door", "hatch", "red bed, then hatch"], write_corpus(CORPUS)
    # "hatch" is a goal, so it is no synonym of "door". "red" is in a goal's name, so it is no filler.
    names = ["small door", "small gate", "door that is small", "gate that is small"]
    expected = {f"{verb} the {name}" for verb in ("go to", "find") for name in names}
    assert sample_all_sentences(source, goals, "small door") == expected
    assert sample_all_sentences(source, goals, "hatch") == {"go to the hatch", "find the hatch", "I need air"}
    assert sample_all_sentences(source, goals, goals[2]) == {
        f"{verb} the hatch {link} the old red bed (now)" for verb in ("go to", "find") for link in ("after", "via")
    }


def test_letter_case_line_ends_and_a_byte_order_mark_do_not_matter(write_corpus):
    expected = read_corpus(write_corpus(CORPUS))
    typed = CORPUS.replace("synonyms", "Synonyms").replace("  door", "  Door").replace("<go>", "<GO>")
    assert read_corpus(write_corpus("\ufeff" + typed.replace("\n", "\r\n\r\n"))) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("synonyms", "synonims", "Did you mean 'synonyms'"),
        ("<go> the <a>", "<goo> the <a>", "'goo'. Did you mean 'go'"),
        ("<go> the <a>", "<go> the door", "lacks <a>"),
        ("(after|via)", "(after|(by|via))", "cannot be nested"),
        ("[go to, find]", "[go to, <go>]", "<go> refers to itself"),
        ("[I need air]", "[{note: I need air}]", "sentences, hatch must be a list of texts"),
        ("  hatch: [I", "  hatsh: [I", "'hatsh'. Did you mean 'hatch'"),
        ("phrases:", "include: comon\nphrases:", "Did you mean 'common'"),
        ("  <a>: [<go> the <a>]\n", "", "no pattern that matches the goal 'hatch'"),
    ],
)
def test_a_faulty_corpus_is_refused_by_name(old, new, message, write_corpus):
    with pytest.raises(UserError, match=message):
        corpus = read_corpus(write_corpus(CORPUS.replace(old, new)), ["hatch"])
        ParaphraseSampler(corpus, ["hatch"], random.Random(0)).match_goal("hatch")


def test_every_built_in_object_and_room_has_synonyms_of_its_own_and_indirect_requests():
    corpus = read_corpus("objects")
    home_names = [name for name in ObjectNavTask().targets if " in the " not in name]
    for name in [*home_names, *NavigationTask("apartment").targets, *NavigationTask("v1").targets]:
        assert corpus.synonyms[name] and corpus.sentences[name]
    assert max(Counter(synonym for name in home_names for synonym in corpus.synonyms[name]).values()) == 1


@pytest.mark.parametrize(
    "goal", ["green thing", "small box next to ball", "cone, then red pillar", "red thing that is not an hourglass"]
)
def test_a_level_goal_is_recovered_from_its_label(goal):
    match = ParaphraseSampler(read_corpus("levels"), [goal], random.Random(0)).match_goal(goal)
    schema = GoalSchema.from_goals([("<a>", {"a": "box"}), parsed_goal := (match.pattern, match.fields)])
    assert schema.to_goal_name(label := schema.to_label(parsed_goal)) == goal
    assert schema.to_goal_name([0, *label[1:]]) is None


@given(st.text(min_size=4), st.randoms())
def test_a_typo_changes_at_most_two_neighbouring_characters(text, rng):
    typed = add_typo(text, rng)
    assert abs(len(typed) - len(text)) <= 1
    assert any(typed.startswith(text[:index]) and typed.endswith(text[index + 2 :]) for index in range(1, len(text)))


def test_a_source_that_no_home_can_have_is_labelled_as_no_source():
    task = FetchTask()
    names = task.list_overspecified_goals("mug to sofa")
    assert {"mug from toilet to sofa", "mug from sofa to sofa"} < set(names)
    assert "mug from counter to sofa" not in names and task.list_overspecified_goals("mug from counter to sofa") == []
    data = AlignmentData(task, task.paraphrase_corpus, 0, seed=0)
    texts, labels = data.sample_sentences(5000, 0, False)
    goals = list(map(data.schema.to_goal_name, labels.tolist()))
    assert set(goals) <= {*task.targets, None}
    assert any(
        goal and "from" not in goal and "from the toilet to" in text for goal, text in zip(goals, texts, strict=True)
    )


def test_a_synonym_that_names_another_receptacle_is_dropped():
    def count_chairs(goals):
        sampler = ParaphraseSampler(read_corpus("fetch"), goals, random.Random(0))
        return [sampler._sample_name("armchair") for _ in range(200)].count("chair")

    assert count_chairs(["mug to armchair"]) > 0 == count_chairs(["mug to armchair", "mug to chair"])


def test_fetch_goals_are_split_into_fields_and_both_forms_are_sampled_equally():
    data = AlignmentData(task := FetchTask(), task.paraphrase_corpus, 0, seed=0)
    assert data.schema.patterns == ["", "<a> from <c> to <b>", "<a> to <b>"] and len(data.schema.values["a"]) == 25
    _, labels = data.sample_sentences(2000, 0, False)
    assert (labels[:, 0].bincount() / 2000).tolist() == pytest.approx([0.1, 0.45, 0.45], abs=0.04)
