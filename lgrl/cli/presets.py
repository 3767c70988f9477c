"""`lgrl presets`."""

from collections.abc import Sequence

from lgrl.cli.arguments import CommandParser
from lgrl.config import DEFAULTS, list_presets


def main(arguments: Sequence[str]) -> None:
    CommandParser(prog="lgrl presets", description="List the presets that -c takes.").parse_args(arguments)
    name_width = max(map(len, list_presets()))
    for name, path in list_presets().items():
        summary = path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
        print(f"{name:<{name_width}}  {summary}{' (default)' if name in DEFAULTS.values() else ''}")
