import re
import tomllib
from importlib.metadata import requires
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_every_dependency_is_pinned():
    """Without a pin, a new release, even of type stubs, can fail the checks on an unchanged checkout."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = chain(project["dependencies"], *project["optional-dependencies"].values())
    pinned = re.findall(r"^([\w-]+)==", (ROOT / "constraints.txt").read_text(), re.M)
    assert {canonicalize_name(Requirement(requirement).name) for requirement in required} <= set(pinned)


def test_transitive_requirements_allow_the_declared_lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = [
        Requirement(line) for line in chain(project["dependencies"], *project["optional-dependencies"].values())
    ]
    lower_bounds = {
        requirement.name: bound.version
        for requirement in requirements
        for bound in requirement.specifier
        if bound.operator == ">="
    }
    for transitive_requirement in (Requirement(line) for name in ("torchrl", "minigrid") for line in requires(name)):
        assert (
            transitive_requirement.marker
            or transitive_requirement.name not in lower_bounds
            or lower_bounds[transitive_requirement.name] in transitive_requirement.specifier
        ), transitive_requirement
