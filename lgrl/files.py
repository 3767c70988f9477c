"""Reads and writes YAML, and writes files atomically."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from lgrl.errors import UserError

MAX_YAML_BYTES = 2 << 20  # bytes, before and after expanding aliases
MAX_YAML_DEPTH = 50
TEMPORARY_PREFIX = ".partial-"  # the prefix of temporary files


class _TextLoader(yaml.SafeLoader):
    """Loads every scalar as a string, and rejects duplicate keys."""

    yaml_implicit_resolvers = {}  # noqa: RUF012

    def __init__(self, stream: str | bytes) -> None:
        super().__init__(stream)
        self._depth = 0
        self._node_sizes: dict[yaml.Node, tuple[int, int]] = {}  # each finished node's size and height

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Enforce the size and depth limits on each node, since aliases can expand exponentially or recursively."""
        mark, is_alias = self.peek_event().start_mark, self.check_event(yaml.AliasEvent)

        def require_condition(condition: bool, problem: str) -> None:
            if not condition:
                raise yaml.MarkedYAMLError(None, None, problem, mark)

        depth_message = f"it is nested over the limit of {MAX_YAML_DEPTH} levels"
        require_condition(self._depth < MAX_YAML_DEPTH, depth_message)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not is_alias:
            is_mapping, is_scalar = isinstance(node, yaml.MappingNode), isinstance(node, yaml.ScalarNode)
            children = [] if is_scalar else [part for pair in node.value for part in pair] if is_mapping else node.value
            sizes, heights = zip(
                (len(node.value) * is_scalar, 0), *map(self._node_sizes.__getitem__, children), strict=True
            )
            self._node_sizes[node] = 1 + sum(sizes), 1 + max(heights)
        require_condition(node in self._node_sizes, "an alias stands inside the entry that it refers to")
        size, height = self._node_sizes[node]
        require_condition(
            size <= MAX_YAML_BYTES, f"with its aliases written out, it is over the limit of {MAX_YAML_BYTES >> 20} MB"
        )
        require_condition(height <= MAX_YAML_DEPTH, depth_message)
        return node

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        """Combine UTF-16 surrogate pairs, which JSON uses to escape emoji and PyYAML leaves separate."""
        return super().construct_scalar(node).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in keys:
                    raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is given twice", key.start_mark)
                keys.add(key.value)
        return super().construct_mapping(node, deep)


_TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), None)


class _Loader(_TextLoader):
    """Resolves scalars as YAML 1.2 does: `no` is a string, and `1e6` is a number."""


for _tag, _pattern in {
    "bool": r"true|false",
    "null": r"~|null|",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[0-9]+e[-+]?[0-9]+|\.inf)",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$", re.I), None)


def _construct_number(loader: _Loader, node: yaml.ScalarNode) -> float:
    value = loader.construct_yaml_float(node)
    return int(value) if "e" in node.value.lower() and value.is_integer() else value


_Loader.add_constructor("tag:yaml.org,2002:float", _construct_number)


class _Dumper(yaml.SafeDumper):
    """Quotes strings that `_Loader` or PyYAML's default loader would resolve to another type."""

    yaml_implicit_resolvers = yaml.SafeDumper.yaml_implicit_resolvers | _Loader.yaml_implicit_resolvers

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)


_Dumper.add_representer(list, _Dumper.represent_list)


def to_yaml(content: dict[str, Any]) -> str:
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def parse_yaml(text: str | bytes, source: object, as_text: bool = False) -> Any:
    try:
        return yaml.load(text, _TextLoader if as_text else _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{source}{line}: {error.problem}.") from error
    except yaml.YAMLError as error:
        raise UserError(f"{source} is not UTF-8 text.") from error


def read_yaml(path: Path, as_text: bool = False) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise UserError(f"{path} is over {MAX_YAML_BYTES >> 20} MB, the limit for a YAML file.")
        content = parse_yaml(path.read_bytes(), path, as_text)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if not isinstance(content, dict) and content not in (None, ""):
        raise UserError(f"{path} must hold `key: value` lines.")
    return content or {}


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which atomically replaces `path` when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{TEMPORARY_PREFIX}{os.getpid()}-{path.name}")
    try:
        yield temporary_path
        with temporary_path.open("r+b") as file:  # Windows syncs only a file that is open for writing
            os.fsync(file.fileno())  # otherwise a power failure could leave an empty file after the rename
        temporary_path.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")
