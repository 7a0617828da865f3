"""The commands `ud_parser` and `udpipe2`, which take the command lines of the two original programs."""

import typer

from udpipe_future.cli.console import show_progress

# With these settings, Typer leaves all arguments, even `--help`, to the parsers in `original/arguments.py`.
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def ud_parser(context: typer.Context) -> None:
    """Take the command line of UDPipe-Future's ud_parser.py."""
    from udpipe_future.original.command_lines import run_ud_parser

    with show_progress() as progress:
        run_ud_parser(context.args, progress)


def udpipe2(context: typer.Context) -> None:
    """Take the command line of UDPipe 2's udpipe2.py."""
    from udpipe_future.original.command_lines import run_udpipe2

    with show_progress() as progress:
        run_udpipe2(context.args, progress)
