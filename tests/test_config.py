import re
from itertools import permutations
from pathlib import Path

import pytest

from lgrl.config import compose_config, iterate_components, list_presets, read_config
from lgrl.errors import UserError
from lgrl.files import read_yaml, to_yaml

ROOT = Path(__file__).parents[1]


def test_preset_composition_is_order_independent(tmp_path):
    (tmp_path / "mine.yaml").write_text("model: {init_args: {decay_steps: 7}}\nmethods: {gace: {weight: 2}}")
    sources = ["task/v1", "agent/a2c", "method/gdan", "method/gace", "encoder/onehot", str(tmp_path / "mine.yaml")]
    expected = compose_config(sources)
    assert (expected["model"]["clip"], expected["model"]["decay_steps"]) == (None, 7)
    assert list(expected["methods"]) == ["gace", "gdan"] and expected["methods"]["gace"]["weight"] == 2
    assert all(to_yaml(compose_config(order)) == to_yaml(expected) for order in list(permutations(sources))[::13])


def test_task_hyperparameters_apply_only_to_their_agent():
    assert "final_learning_rate" in compose_config(["task/v1", "agent/ppo"])["model"]
    assert "final_learning_rate" not in compose_config(["task/v1", "agent/drqn_paper"])["model"]


def test_a_changed_class_replaces_its_block(tmp_path):
    (tmp_path / "a.yaml").write_text("encoder: {model: en_core_web_md}")
    (tmp_path / "b.yaml").write_text("encoder: {class_path: lgrl.goals.SentenceEncoder}")
    config = compose_config(["encoder/spacy", str(tmp_path / "a.yaml"), str(tmp_path / "b.yaml")])
    assert config["encoder"] == {"class_path": "lgrl.goals.SentenceEncoder"}


def test_preset_path_resolves_to_the_preset():
    assert (
        compose_config([str(list_presets()["agent/a2c"])])
        == compose_config([" Agent/A2C"])
        == compose_config(["agent/a2c"])
    )


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["agent/ppo", "agent/a2c"], "one agent, but agent/a2c and agent/ppo"),
        (["method/gdna"], "Did you mean 'method/gdan'"),
        (["absent.yaml"], "no config file absent.yaml"),
    ],
)
def test_invalid_sources_are_rejected(sources, message):
    with pytest.raises(UserError, match=message):
        compose_config(sources)


def test_yaml_scalars_parse_to_the_expected_types_and_round_trip(tmp_path):
    path = tmp_path / "c.yaml"
    path.write_bytes(
        "\ufeffsteps: 1e6\r\n\r\nrate: 1E-3\r\nno: [no, 010, 침대, '1e6', TRUE]\r\ntime: 1:30\r\n".encode()
    )
    content = {"steps": 1_000_000, "rate": 0.001, "no": ["no", "010", "침대", "1e6", True], "time": "1:30"}
    assert read_yaml(path) == content and isinstance(read_yaml(path)["steps"], int)
    path.write_text(to_yaml(content), encoding="utf-8")
    assert read_yaml(path) == content


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", "line 2: 'seed' is given twice"),
        ("a: [1", "line 1"),
        ("- 1", "key: value"),
        ("model: 3", "model must hold"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(22)), "limit of 2 MB"),
        ("a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(20)), "2 MB"),
        ("model: &it {gamma: *it}", "line 1: an alias stands inside"),
        ("a: " + "[" * 2000 + "]" * 2000, "50 levels"),
    ],
)
def test_malformed_yaml_is_rejected(text, message, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        compose_config([str(tmp_path / "c.yaml")])


PUBLISHED_RUNS = {
    "attributes": "attributes_0",
    "relations": "relations_0",
    "order": "order_0",
    "mixed": "mixed_0",
    "homes": "homes_0",
    "homes_gpu": "homes_gpu",
    "visnav": "visnav_v2",
    "babyai": "babyai_local_0",
}
RECIPE_TASK_SETTINGS = {"visnav": {"observation": "floor"}}


@pytest.mark.parametrize(("recipe", "run_name"), PUBLISHED_RUNS.items())
def test_a_recipe_has_the_classes_and_settings_of_its_published_run(recipe, run_name):
    config, stored_config = (
        compose_config([f"recipe/{recipe}"]),
        read_config(ROOT / "results" / run_name / "config.yaml"),
    )
    # Alignment follows training, and leaves the weights as they are.
    assert (config["methods"].pop("paraphrase", None) is None) == (recipe == "babyai")
    stored_config["methods"].pop("paraphrase", None)
    config["data"].pop("overlap")  # the published runs used one core
    assert list(config["methods"]) == list(stored_config["methods"]) and config["steps"] == stored_config["steps"]
    for key, block in iterate_components(config):
        assert block.items() <= dict(iterate_components(stored_config))[key].items(), key


def test_each_readme_task_has_a_recipe_that_composes_with_other_presets():
    table = (ROOT / "README.md").read_text().partition("## Tasks")[2].partition("\n## ")[0]
    names = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", table, re.M)))
    assert {f"recipe/{name}" for name in names} == {name for name in list_presets() if name.startswith("recipe/")}
    for name in names:
        expected_task = compose_config([f"task/{name.removesuffix('_gpu')}"])["task"]
        assert compose_config([f"recipe/{name}"])["task"] == expected_task | RECIPE_TASK_SETTINGS.get(name, {})
    expanded = ["task/attributes", "method/gace", "method/hindsight", "method/paraphrase"]
    extras = ["method/gdan", "encoder/vectors"]
    assert compose_config([*extras, "recipe/attributes"]) == compose_config([*expanded, *extras])
    assert compose_config(["recipe/homes", "encoder/spacy"])["encoder"] == {"class_path": "lgrl.goals.SpacyEncoder"}
    with pytest.raises(UserError, match="one recipe, but recipe/homes and recipe/v1"):
        compose_config(["recipe/v1", "recipe/homes"])
    with pytest.raises(UserError, match="one task, but task/homes and task/v1"):
        compose_config(["task/v1", "recipe/homes"])
