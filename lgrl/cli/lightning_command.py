"""The `lightning` executable, which Lightning no longer ships: `lightning run fit` is `lgrl fit`."""

import sys
from importlib.metadata import entry_points

from lgrl.cli import main as lgrl_command

_LGRL_COMMANDS = ("fit", "validate", "test", "predict")


def main() -> int:
    arguments = sys.argv[1:]
    if len(arguments) > 1 and arguments[0] == "run" and arguments[1] in _LGRL_COMMANDS:
        return lgrl_command.main(arguments[1:])
    # lightning-sdk also installs a `lightning` executable, so delegate to its other entry point.
    for entry_point in entry_points(group="console_scripts", name="lightning-sdk"):
        return entry_point.load()()
    is_help_requested = arguments in ([], ["-h"], ["--help"], ["run", "-h"], ["run", "--help"])
    print(
        f"usage: lightning run {{{','.join(_LGRL_COMMANDS)}}} [options]\n"
        "These are lgrl's commands of the same names. Any other needs: pip install lightning-sdk",
        file=sys.stdout if is_help_requested else sys.stderr,
    )
    return 0 if is_help_requested else 2
