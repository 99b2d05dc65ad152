"""`awesome-crawler`: Scrapy's command line with this project's settings, from any folder."""

import argparse
import os
import pkgutil
import sys
from contextlib import redirect_stdout, suppress
from difflib import get_close_matches
from io import StringIO

from crawler import __version__
from crawler import settings as project_settings
from crawler.cli.options import plain_errors
from crawler.cli.search import add_search_options, search
from crawler.storage import Storage
from crawler.storage.locations import PlainSettings
from crawler.terminal import PROGRAM, notify

SETTINGS_MODULE = "crawler.settings"
COMMAND_GROUPS = {
    "Build a catalog": ["crawl", "status", "retry", "history", "embed"],
    "Find projects": ["search", "top", "show", "changes", "serve", "mcp"],
    "Get the data out": ["export", "report", "browse"],
    "Maintain a list": ["audit"],
    "Keep a catalog": ["backup", "restore", "prune", "reparse", "migrate"],
    "Look at one page": ["shell", "fetch", "parse", "view"],
}
SCRAPYS_COMMANDS = [
    "bench",
    "check",
    "edit",
    "genspider",
    "list",
    "runspider",
    "settings",
    "startproject",
    "version",
]


def main() -> None:
    """Run the command that `sys.argv` names."""
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", SETTINGS_MODULE)
    # Users' filters and processors import from the working folder, as in a Scrapy project.
    sys.path.append("")
    words = sys.argv[1:]
    name = next((word for word in words if not word.startswith("-")), None)
    if words == ["--version"]:
        print(PROGRAM, __version__)
    elif name is None:
        _print_help(_overview())
    elif _is_unknown(name):
        meant = get_close_matches(name, _command_names(), n=1)
        hint = f"Did you mean {meant[0]}?" if meant else f"`{PROGRAM} -h` lists them."
        notify(f"Error: There is no command {name!r}. {hint}")
        sys.exit(2)
    elif "-h" in words or "--help" in words:
        _print_help(_help_of(name))
    elif not (words[0] == "search" and _search_without_scrapy(words[1:])):
        _run_in_scrapy()


def _run_in_scrapy() -> None:
    from scrapy.cmdline import execute

    execute()


def _search_without_scrapy(words: list[str]) -> bool:
    """Run a search, unless it has options or settings that only Scrapy can judge."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    add_search_options(parser)
    parser.add_argument("-s", "--set", action="append", default=[])
    try:
        opts, query = parser.parse_known_args(words)
    except argparse.ArgumentError:
        return False
    settings = {name: value for name, _, value in (pair.partition("=") for pair in opts.set)}
    if (
        os.environ["SCRAPY_SETTINGS_MODULE"] != SETTINGS_MODULE
        or any(word.startswith("-") for word in query)
        or not settings.keys() <= {"DATA_DIR", "DATABASE_URL"}
        or not all(value.strip() for value in settings.values())
    ):
        return False
    with plain_errors():
        search(Storage.from_settings(PlainSettings(vars(project_settings) | settings)), query, opts)
    return True


def _command_names() -> list[str]:
    return [name for names in (*COMMAND_GROUPS.values(), SCRAPYS_COMMANDS) for name in names]


def _is_unknown(name: str) -> bool:
    """Whether nothing offers this command. Other settings, and plug-ins, can add some."""
    if name in _command_names() or os.environ["SCRAPY_SETTINGS_MODULE"] != SETTINGS_MODULE:
        return False
    from importlib.metadata import entry_points

    return name not in entry_points(group="scrapy.commands").names


def _overview() -> str:
    lines = [
        f"{PROGRAM} {__version__} turns GitHub's awesome lists into a catalog of good projects.",
        f"\nUsage: {PROGRAM} COMMAND [options]",
        f"Start with: {PROGRAM} crawl awesome_lists -s DEPTH_LIMIT=1",
    ]
    for heading, names in COMMAND_GROUPS.items():
        lines.append(f"\n{heading}")
        for name in names:
            command = pkgutil.resolve_name(f"crawler.commands.{name}:Command")()
            lines.append(f"  {name:9}{command.short_desc()}")
    lines.append(f"\nScrapy's own: {', '.join(SCRAPYS_COMMANDS)}")
    lines.append(f"`{PROGRAM} COMMAND -h` gives a command's options.\n")
    return "\n".join(lines)


def _help_of(name: str) -> str:
    """Return a command's help under our name, which Scrapy's own commands don't know."""
    with redirect_stdout(StringIO()) as printed, suppress(SystemExit):
        _run_in_scrapy()
    return printed.getvalue().replace(f"scrapy {name}", f"{PROGRAM} {name}", 1)


def _print_help(text: str) -> None:
    # Unbuffered, so that a reader that has left, such as `head`, is not written to at exit.
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), text.encode())
