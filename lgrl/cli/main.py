"""The `lgrl` command. Subcommands are imported lazily, so that `--help` is fast."""

import os
import pkgutil
import sys
from collections.abc import Sequence

import lgrl
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.openmp import throttle_spinning_under_contention

COMMANDS = {
    "fit": ("lgrl.cli.fit:run_fit", "train an agent into a run directory"),
    "learn": ("lgrl.cli.fit:run_learn", "teach a trained agent more goals"),
    "align": ("lgrl.cli.align:main", "teach a copy of a trained agent to read free wording"),
    "validate": ("lgrl.cli.evaluate:run_validate", "score a run, or any policy, on the validation episodes"),
    "test": ("lgrl.cli.evaluate:run_test", "score a run, or any policy, on the held-out test episodes"),
    "predict": ("lgrl.cli.evaluate:run_predict", "record a run's agent as a GIF"),
    "play": ("lgrl.cli.play:main", "tell a run's agent anything, and record what it does"),
    "drive": ("lgrl.cli.drive:main", "play a navigation task yourself, by keyboard"),
    "collect": ("lgrl.cli.collect:main", "write an expert's or an agent's episodes as a Minari dataset"),
    "export": ("lgrl.cli.export:main", "write a run's policy as an ONNX or PyTorch file"),
    "saliency": ("lgrl.cli.saliency:main", "show and measure where agents look"),
    "sweep": ("lgrl.cli.sweep:main", "train a grid of runs, on this machine or a cluster"),
    "report": ("lgrl.cli.report:main", "compare runs in curves and tables"),
    "reproduce": ("lgrl.cli.reproduce:main", "repeat a paper's studies, and judge its claims"),
    "scene": ("lgrl.cli.scene:main", "check a level's file, and draw its map"),
    "doctor": ("lgrl.cli.doctor:main", "check OpenGL, the language models and the devices"),
    "presets": ("lgrl.cli.presets:main", "list the presets that -c takes"),
    "goals": ("lgrl.cli.goals:main", "compare words, or export their vectors"),
    "benchmark": ("lgrl.cli.benchmark:main", "time lgrl beside MiniWorld and Stable-Baselines3"),
}


def format_usage() -> str:
    rows = "\n".join(f"  {name:<10} {summary}" for name, (_, summary) in COMMANDS.items())
    return (
        "usage: lgrl COMMAND [options]\n\nTrain agents that are told in words what to reach.\n\n"
        f"{rows}\n\nFor example: lgrl fit -c task/v1 -c agent/ppo -c method/gdan --run_dir runs/first\n"
        "lgrl COMMAND --help lists a command's options."
    )


def main(arguments: Sequence[str] | None = None) -> int:
    command, *command_arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command == "--serve":  # internal: starts a sweep's fork server
        command, *command_arguments = pkgutil.resolve_name("lgrl.cli.fork_server:serve_requests")()
    try:
        if command in ("-h", "--help"):
            print(format_usage())
        elif command == "--version":
            print(f"lgrl {lgrl.__version__}")
        elif command in COMMANDS:
            with throttle_spinning_under_contention():
                pkgutil.resolve_name(COMMANDS[command][0])(command_arguments)
        else:
            raise make_unknown_name_error("command", command, COMMANDS)
    except BrokenPipeError:  # as in `lgrl presets | head -1`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (UserError, OSError) as error:
        use_strerror = isinstance(error, OSError) and error.strerror and error.filename is None
        print(f"lgrl: {error.strerror if use_strerror else error}", file=sys.stderr)  # type: ignore[union-attr]
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
