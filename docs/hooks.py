"""The MkDocs hooks that complete the manual as a site.

They add the pages that lie at the top of the repository, and generate the reference of commands from the program.
"""

import html
import re
from collections.abc import Iterator
from pathlib import Path

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from typer.core import TyperCommand, TyperGroup

from udpipe_future.cli.main import build_app
from udpipe_future.original.arguments import future_parser, udpipe2_parser

ROOT = Path(__file__).parents[1]
# These files lie outside `docs/`. Each gets this name on the site.
TOP_FILES = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "contributing.md",
    "CHANGELOG.md": "changelog.md",
    "LICENSE": "licence.txt",
}
# These commands leave their arguments to argparse, so Typer does not know their options.
ARGPARSE_COMMANDS = {"ud_parser": future_parser, "udpipe2": udpipe2_parser}
COMMANDS_MARKER = "<!-- commands -->"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the files from the top of the repository to the site."""
    for name, site_name in TOP_FILES.items():
        files.append(File.generated(config, site_name, abs_src_path=str(ROOT / name)))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Turn the links, which are written for the repository, into the site's. Fill in the reference of commands."""
    markdown = re.sub(r"(?<=\]\()(?:docs/|\.\./)?([^)#]*)", lambda link: TOP_FILES.get(link[1], link[1]), markdown)
    if COMMANDS_MARKER not in markdown:
        return markdown
    program = typer.main.get_command(build_app())
    return markdown.replace(COMMANDS_MARKER, "\n".join(_sections(program, [])))


def _sections(group: TyperGroup, path: list[str]) -> Iterator[str]:
    """Yield a section for each command of the group. `path` holds the words that lead to the group."""
    for name, command in group.commands.items():
        words = [*path, name]
        yield f"{'#' * (1 + len(words))} `{' '.join(words)}`\n\n{_escaped(command.help or '')}\n"
        if isinstance(command, TyperGroup):
            yield from _sections(command, words)
        elif name in ARGPARSE_COMMANDS:
            yield f"```text\n{ARGPARSE_COMMANDS[name]().format_help()}```\n"
        else:
            yield from _usage_and_options(command, words)


def _usage_and_options(command: TyperCommand, words: list[str]) -> Iterator[str]:
    """Yield the command's usage, and the lines of a table with its arguments and options."""
    context = typer.Context(command, info_name=" ".join(["udpipe-future", *words]))
    yield f"```text\n{command.get_usage(context)}\n```\n"
    records = [record for parameter in command.params if (record := parameter.get_help_record(context))]
    if records:
        yield "| Argument or option | Meaning |\n|---|---|"
    for spelling, meaning in records:
        yield f"| <code>{_escaped(spelling)}</code> | {_escaped(meaning)} |"
    yield ""


def _escaped(text: str) -> str:
    """Keep a help text from being read as Markdown or HTML."""
    return re.sub(r"[\\|*_\[\]`]", lambda mark: f"&#{ord(mark[0])};", html.escape(text, quote=False))
