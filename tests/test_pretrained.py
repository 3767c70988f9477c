import json
import shutil
from pathlib import Path

import pytest

import lgrl
from lgrl import pretrained
from lgrl.config import compose_config, iterate_components, read_config
from lgrl.experiments.sweep.plan import read_sweep

DIRECTORY, NAMES = Path(pretrained.__file__).parent, ["fetch", "mixed", "objectnav"]


def list_files():
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in DIRECTORY.glob("[!_]*/**/*.*")}


@pytest.fixture(autouse=True)
def offline_workspace(tmp_path, monkeypatch):
    """Run in an empty directory with no language model, and assert that the shipped files stay as they are."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lgrl.goals.sentence.load_model", lambda name: pytest.fail(f"{name} was loaded"))
    files = list_files()
    yield
    assert list_files() == files


def test_the_agents_fit_in_25_megabytes():
    assert pretrained.list_pretrained_names() == [f"pretrained/{name}" for name in NAMES]
    assert sum(size for size, _ in list_files().values()) < 25e6


@pytest.mark.parametrize("name", NAMES)
def test_an_agent_has_its_recipes_settings_and_its_published_score(name):
    config, stored_config = compose_config([f"recipe/{name}"]), read_config(DIRECTORY / name / "config.yaml")
    assert list(config["methods"]) == list(stored_config["methods"]) and config["steps"] == stored_config["steps"]
    for key, block in iterate_components(config):
        assert block.items() <= dict(iterate_components(stored_config))[key].items(), key
    published_rate = json.loads((DIRECTORY / name / "summary.json").read_text())["success_rate"]
    low, high = lgrl.evaluate(lgrl.load(f"pretrained/{name}"), name, episodes=150)["interval"]
    assert low < published_rate < high
    assert f"| {100 * published_rate:.1f} |" in (Path(__file__).parents[1] / "docs/results.md").read_text()


def test_play_reads_free_wording_and_writes_to_the_working_directory(run_lgrl, tmp_path):
    output = run_lgrl("play", "pretrained/fetch", "could you pop my laptop on the couch?", "--episodes", 1).out
    assert "Taken to mean: laptop to sofa" in output and [path.name for path in tmp_path.iterdir()] == ["play.gif"]
    run_lgrl("predict", "--run_dir", "pretrained/mixed", "--episodes", 1)
    run_lgrl("report", "pretrained/fetch", "--out", "report")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["episodes.gif", "play.gif", "report"]


def test_an_agent_is_a_prior(short_episodes, run_lgrl, tmp_path):
    options = ["--goals", "crib", "--steps", 64, "--data.num_envs", 4, "--data.test_episodes", 2]
    options += ["--curriculum.episodes_per_goal", 1, "--curriculum.earlier_episodes", 1, "--methods.paraphrase", "null"]
    run_lgrl("learn", "--prior", "pretrained/objectnav", *options, "--run_dir", "more")
    assert "crib" in lgrl.load("more").goals
    (tmp_path / "sweep.yaml").write_text(
        "runs: {more: {command: learn, prior: pretrained/objectnav, set: {goals: crib}}}"
    )
    assert [trial.prior for trial in read_sweep(tmp_path / "sweep.yaml")] == [str(DIRECTORY / "objectnav")]


def test_an_agent_is_never_written_to_and_a_users_own_run_takes_its_name(run_expecting_error, tmp_path):
    assert "never changed" in run_expecting_error("fit", "-c", "recipe/fetch", "--run_dir", "pretrained/fetch")
    assert "never changed" in run_expecting_error(
        "align", "--prior", "pretrained/mixed", "--run_dir", "pretrained/fetch"
    )
    assert "Did you mean 'pretrained/fetch'" in run_expecting_error("play", "pretrained/fech", "hello")
    shutil.copytree(DIRECTORY / "mixed", tmp_path / "pretrained/fetch")
    assert lgrl.load("pretrained/fetch").task.actions == ("left", "right", "forward")
