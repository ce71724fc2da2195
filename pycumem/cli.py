"""The command line. Only the chosen command is imported, so that each starts quickly."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence

import pycumem as cm

# Each module has add_arguments(parser) and execute(arguments), which returns the exit status.
COMMANDS = {
    "demos": ("pycumem.commands.demos", "reproduce each pitfall, then prove its fix"),
    "run": (
        "pycumem.run.command",
        "run a whole CUDA program, or a Python script, under the checker",
    ),
    "info": ("pycumem.commands.info", "list the devices and compilers, and what is missing"),
    "notebooks": ("pycumem.commands.notebooks", "copy the notebooks into a folder"),
}
CANNOT_RUN = 2


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    """The parser of the chosen command, or if there is none the one that lists them."""
    parser = argparse.ArgumentParser(prog="pycumem", description=cm.__doc__)
    parser.add_argument("--version", action="version", version=f"pycumem {cm.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (path, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{name}: {summary}.")
        if name == chosen:
            module = importlib.import_module(path)
            module.add_arguments(command)
            command.set_defaults(command=name, execute=module.execute)
            return command
    return parser


def parse(words: list[str]) -> argparse.Namespace:
    """A command whose parser has a default for `passed_on` gets the words after "--" there."""
    parser = build_parser(words[0])
    if words[0] not in COMMANDS:
        return parser.parse_args(words)
    if parser.get_default("passed_on") is not None and "--" in words:
        parser.set_defaults(passed_on=words[words.index("--") + 1 :])
        words = words[: words.index("--")]
    return parser.parse_intermixed_args(words[1:])


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    arguments = parse(words)
    try:
        status: int = arguments.execute(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader has left, as `head` does, and Python's last flush must not fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (cm.Error, OSError) as error:
        print(f"pycumem {arguments.command}: {error}", file=sys.stderr)
        return CANNOT_RUN
    return status
