"""The command line: `rlbook`, or `python -m rlbook_lib`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from rlbook_lib._version import __version__

COMMANDS = ("train", "evaluate", "sweep", "assign", "exam", "grade")


def load_command(name: str) -> ModuleType:
    """Import a command's module, which defines `add_arguments` and `run`."""
    return import_module(f"rlbook_lib.commands.{name}")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="rlbook", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    arguments = sys.argv[1:] if arguments is None else arguments
    # Only the chosen command is imported, so that training never loads the grader.
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        command = load_command(name)
        # No abbreviations: a later flag would break a script that used one.
        about = {"help": command.__doc__, "description": command.__doc__}
        command.add_arguments(commands.add_parser(name, allow_abbrev=False, **about))  # type: ignore[arg-type]
    options = parser.parse_args(arguments)
    try:
        return load_command(options.command).run(options) or 0
    except FloatingPointError as error:
        print(f"rlbook {options.command}: {error}", file=sys.stderr)
        return 1
    except (ValueError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename} cannot be used ({error.strerror}). Check the path."
        print(f"rlbook {options.command}: {cause}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
