"""The subcommands of `ascendsim`.

Each has `add_parser(subparsers)`, which sets the default `run` to a function from the parsed arguments to an exit
code. One that also sets the default `unparsed` receives there the words that its parser does not know.
"""

__all__ = ["CommandError"]


class CommandError(Exception):
    """A mistake that the user can mend: shown as one sentence, with exit code 2."""
