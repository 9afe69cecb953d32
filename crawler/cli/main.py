"""The command line: its grammar, and the exit codes. Nothing heavy is imported until a command runs."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from crawler import __version__
from crawler.config import DEFAULTS, OPTIONS, is_repeatable, spelt, suggest, taken_by, variable
from crawler.errors import SitechartError, UsageError

_SOURCE = ("source", {"metavar": "SOURCE", "help": "a file, a sitemap's URL, or a site's root"})
_JSON = ("--json", {"action": "store_true", "help": "print JSON"})
_FINDINGS = ("--findings", {"action": "store_true", "help": "put the new and fixed findings in the JSON too"})
_COMMANDS: dict[str, tuple[str, list[tuple[str, dict[str, Any]]]]] = {
    "crawl": (
        "crawl a site, compare it with its sitemaps, and write the set and the report",
        [
            (
                "url",
                {"metavar": "URL", "nargs": "?", "help": "where to start; a folder such as /docs/ confines the crawl"},
            )
        ],
    ),
    "demo": ("crawl a small built-in site with typical faults", []),
    "build": ("write the set and the report again from the stored crawl, with no requests", []),
    "validate": ("check a sitemap and its children", [_SOURCE, _JSON]),
    "urls": ("print every page URL of a sitemap tree", [_SOURCE]),
    "explain": ("say why a URL is in the set or out of it", [("url", {"metavar": "URL"}), _JSON]),
    "diff": ("show what the last run added, changed and removed", [_JSON, _FINDINGS]),
    "export": ("print the link graph as CSV", [("what", {"choices": ["links"]})]),
    "rollback": (
        "put earlier sitemaps back",
        [("--to", {"metavar": "RUN", "type": int, "help": "the run, from `history`; by default the previous one"})],
    ),
}


def describe(name: str) -> str:
    option, default = OPTIONS[name], DEFAULTS[name]
    notes = ["repeatable"] if is_repeatable(name) else []
    if default is True:
        notes.append(f"on unless --no-{spelt(name)}")
    elif default:
        notes.append(f"default {default:g}" if isinstance(default, float) else f"default {default}")
    if option.secret:
        notes.append(f"or set {variable(name)}")
    return option.help + (f" ({'; '.join(notes)})" if notes else "")


def _add_options(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument("--config", metavar="FILE", help="read options from this TOML file; flags win")
    names = taken_by("crawl" if command == "demo" else command)
    groups = {title: parser.add_argument_group(title) for title in dict.fromkeys(OPTIONS[name].group for name in names)}
    for name in names:
        option, flag = OPTIONS[name], f"--{spelt(name)}"
        add, unset = groups[option.group].add_argument, argparse.SUPPRESS
        if option.metavar:
            action = "append" if is_repeatable(name) else "store"
            add(flag, metavar=option.metavar, action=action, default=unset, help=describe(name))
        else:
            add(flag, action="store_true", default=unset, help=describe(name))
            add(f"--no-{spelt(name)}", dest=name, action="store_false", default=unset, help=unset)


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="sitechart",
        description="Crawl a site, audit it, and publish its sitemaps.",
        epilog="Try `sitechart demo`. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"sitechart {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command, (purpose, arguments) in _COMMANDS.items():
        own = [name if name.startswith("-") else name.upper().replace("WHAT", "links") for name, _ in arguments]
        usage = " ".join(
            [f"sitechart {command}", *(f"[{each}]" if each[0] == "-" else each for each in own), "[options]"]
        )
        sub = commands.add_parser(command, help=purpose, description=purpose, usage=usage, allow_abbrev=False)
        for name, details in arguments:
            sub.add_argument(name, **details)
        if argv and argv[0] == command:
            _add_options(sub, command)
    args, unknown = parser.parse_known_args(argv)
    if unknown:  # only the flag is named, since the word after it may be a password
        flag = next((word.partition("=")[0] for word in unknown if word.startswith("-")), None)
        near = suggest(flag or "", (f"--{spelt(name)}" for name in taken_by(args.command)))
        parser.error(
            f"{args.command} does not take {flag}{near}" if flag else "too many arguments; is a quote missing?"
        )
    return args


def main(argv: Sequence[str] | None = None) -> int:
    args = _parse(sys.argv[1:] if argv is None else argv)
    from crawler.cli import terminal
    from crawler.model.results import Exit

    terminal.open_streams()
    try:
        from crawler.cli import commands

        return commands.run(args)
    except SitechartError as error:
        terminal.say(f"sitechart: {error}")
        return Exit.USAGE if isinstance(error, UsageError) else Exit.FAILED
    except OSError as error:  # of standard output, since the store reports its own faults
        terminal.discard(sys.stdout)
        terminal.say(f"sitechart: {error}")
        return Exit.FAILED
    except KeyboardInterrupt:
        terminal.say()
        terminal.say("Interrupted. Run the same command to resume." if args.command == "crawl" else "Interrupted.")
        return Exit.INTERRUPTED
