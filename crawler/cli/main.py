"""The command line: its grammar, and the exit codes. Nothing heavy is imported until a command runs."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from crawler import __version__
from crawler.config import DEFAULTS, OPTIONS, is_repeatable, spelt, suggest, taken_by, variable
from crawler.errors import SitechartError, UsageError, without_logins

Argument = tuple[str, dict[str, Any]]


class Command(NamedTuple):
    purpose: str
    usage: str = ""  # of its own arguments
    arguments: tuple[Argument, ...] = ()
    options_of: str = ""  # the command whose options it takes, if it has no list of its own


def _switch(flag: str, meaning: str) -> Argument:
    return flag, {"action": "store_true", "help": meaning}


def _value(name: str, metavar: str, meaning: str, **details: Any) -> Argument:
    return name, {"metavar": metavar, "help": meaning, **details}


_SOURCE = _value("source", "SOURCE", "a file, a sitemap's URL, or a site's root")
_JSON = _switch("--json", "print JSON")
COMMANDS = {
    "crawl": Command(
        "crawl a site, compare it with its sitemaps, and write new sitemaps and the report",
        "URL",
        (_value("url", "URL", "where to start; a folder such as /docs/ confines the crawl", nargs="?"),),
    ),
    "demo": Command("crawl a small built-in site with typical faults", options_of="crawl"),
    "build": Command("write the sitemaps and the report again from the stored crawl, with no requests"),
    "validate": Command("check a sitemap and its children", "SOURCE [--json]", (_SOURCE, _JSON)),
    "urls": Command("print every page URL of a sitemap tree", "SOURCE", (_SOURCE,)),
    "explain": Command(
        "say why a URL is in the generated sitemaps or left out",
        "URL [--all] [--json]",
        (_value("url", "URL", "a URL in any spelling, or a path"), _switch("--all", "name every linking page"), _JSON),
    ),
    "open": Command(
        "explore the results in a browser, or start a crawl from there",
        "[--port N] [--no-browser]",
        (
            _value("--port", "N", "the port on 127.0.0.1; by default any free one", type=int, default=0),
            _switch("--no-browser", "only print the address"),
        ),
    ),
    "query": Command(
        "search and count the last run's results with SQL",
        "SQL [--format table|csv|jsonl]",
        (
            _value("sql", "SQL", "a SELECT on pages, links, findings and more; SHOW TABLES names them"),
            ("--format", {"choices": ["table", "csv", "jsonl"], "default": "table", "help": "by default, table"}),
        ),
        options_of="explain",
    ),
    "history": Command("list every run, failed ones too", "[--json]", (_JSON,), options_of="explain"),
    "diff": Command(
        "show what the last run added (+), changed (~) and removed (-), or compare any two runs",
        "[OUT_A OUT_B] [--since RUN|DATE] [--fields] [--json] [--findings]",
        (
            _value(
                "folders",
                "OUT",
                "two output folders to compare, such as those of the live and the staging site",
                nargs="*",
            ),
            _value("--since", "RUN|DATE", "compare with this run, or with the last one before this date"),
            _switch("--fields", "also show each changed title, status, canonical and so on"),
            _JSON,
            _switch("--findings", "put the new and fixed findings in the JSON too"),
        ),
    ),
    "export": Command(
        "write the links between pages as CSV, or the whole audit as a workbook",
        "links|xlsx [--to FILE]",
        (
            ("what", {"choices": ["links", "xlsx"], "help": "every link between pages, or an Excel workbook"}),
            _value("--to", "FILE", "the file to write; links go to standard output by default"),
        ),
    ),
    "rollback": Command(
        "put earlier sitemaps back",
        "[--to RUN]",
        (_value("--to", "RUN", "a run from `history`; by default, undo the last change", type=int),),
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_logins(message))


def options_of(command: str) -> list[str]:
    return taken_by(COMMANDS[command].options_of or command)


def describe(name: str) -> str:
    option = OPTIONS[name]
    default = DEFAULTS[name]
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
    names = options_of(command)
    groups = {title: parser.add_argument_group(title) for title in dict.fromkeys(OPTIONS[name].group for name in names)}
    for name in names:
        option = OPTIONS[name]
        flag = f"--{spelt(name)}"
        add = groups[option.group].add_argument
        unset = argparse.SUPPRESS
        if option.metavar:
            action = "append" if is_repeatable(name) else "store"
            add(flag, metavar=option.metavar, action=action, default=unset, help=describe(name))
            # The way back to the default from a value that a file or the last command gave.
            cleared = [] if is_repeatable(name) else DEFAULTS[name]
            add(f"--no-{spelt(name)}", dest=name, action="store_const", const=cleared, default=unset, help=unset)
        else:
            add(flag, action="store_true", default=unset, help=describe(name))
            add(f"--no-{spelt(name)}", dest=name, action="store_false", default=unset, help=unset)


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="sitechart",
        description="Crawl a site, audit it, and publish its sitemaps.",
        epilog="Try `sitechart demo`. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"sitechart {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command, (purpose, own_usage, arguments, _) in COMMANDS.items():
        usage = " ".join(filter(None, ["sitechart", command, own_usage, "[options]"]))
        sub = commands.add_parser(command, help=purpose, description=purpose, usage=usage, allow_abbrev=False)
        for name, details in arguments:
            sub.add_argument(name, **details)
        if argv and argv[0] == command:  # adding those of every command would take 3 ms of the 63 of --help
            _add_options(sub, command)
    args, unknown = parser.parse_known_args(argv)
    args.mistake = _mistake(args.command, unknown) if unknown else None
    return args


def _mistake(command: str, unknown: Sequence[str]) -> str:
    """The message for unknown arguments. Only the flag is named, since the word after it may be a password."""
    flag = next((word.partition("=")[0] for word in unknown if word.startswith("-")), None)
    if flag is None:
        return "too many arguments; is a quote missing?"
    own = [name for name, _ in COMMANDS[command].arguments]
    options = [f"--{spelt(name)}" for name in options_of(command)]
    return f"{command} does not take {flag}{suggest(flag, own + options)}"


def main(argv: Sequence[str] | None = None) -> int:
    args = _parse(sys.argv[1:] if argv is None else argv)
    from crawler.cli import terminal
    from crawler.model.runs import Exit

    terminal.open_streams()
    try:
        from crawler.cli import commands

        return commands.run(args, options_of(args.command))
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
