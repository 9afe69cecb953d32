"""Each command: gather its options, call the API, print the result."""

import argparse
import atexit
import gc
import os
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING, Any

from msgspec import json

from crawler import api
from crawler.cli import views
from crawler.cli.terminal import Display, logging_to_stderr, say, show_each, until_reader_leaves
from crawler.config import OPTIONS, Options, from_environment, from_file, taken_by
from crawler.errors import UsageError
from crawler.model.results import Exit

if TYPE_CHECKING:
    from crawler.report.summary import Summary


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, and the run would go on to publish."""
    if lost.exc_type is KeyboardInterrupt:
        again = threading.Timer(0.01, signal.raise_signal, [signal.SIGINT])
        again.daemon = True
        again.start()
    else:
        sys.__unraisablehook__(lost)


def run(args: argparse.Namespace) -> Exit:
    """Flags win over the environment, and that over the file. One file can serve every command."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a thread for each core, and use none
    gc.set_threshold(20_000, 20, 50)  # our records hold no cycles, and the default would walk them over and over
    atexit.register(gc.freeze)  # nor is the last collection worth waiting for
    sys.unraisablehook = _interrupt_again
    given = from_file(args.config) if args.config else {}
    if args.command == "crawl":
        args.url = args.url or given.get("url")
    given |= from_environment() | {name: value for name, value in vars(args).items() if name in OPTIONS}
    names = taken_by("crawl" if args.command == "demo" else args.command)
    given = {name: value for name, value in given.items() if name in names}
    with logging_to_stderr(given.get("verbose") is True), until_reader_leaves():
        return _COMMANDS[args.command](args, given)
    return Exit.DONE


def _conclusion(summary: "Summary", lead: str) -> Exit:
    views.summary(summary, lead)
    return summary.exit_code


def _crawl(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    if not isinstance(args.url, str):
        raise UsageError("crawl needs a URL, as an argument or as `url` in the --config file")
    with Display() as display:
        summary = api.crawl(args.url, Options(**given), on_progress=display)
    seconds = time.monotonic() - display.started
    return _conclusion(
        summary, f"{summary.site}: {summary.urls:,} found, {summary.fetched:,} fetched in {seconds:,.1f} s"
    )


def _demo(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    from crawler import demo

    with demo.served() as args.url:
        return _crawl(args, {"out": "sitechart-demo", "public_url": demo.PUBLIC} | given)


def _build(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    with Display() as display:
        summary = api.build(**{"out": Options().out} | given, on_progress=display)
    return _conclusion(summary, f"{summary.site}: {summary.urls:,} URLs from the crawl of {summary.crawled[:10]}")


def _print_json(result: object) -> None:
    sys.stdout.buffer.write(json.format(json.encode(result)))
    print()


def _validate(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    result = api.validate(args.source, Options(**given))
    with until_reader_leaves():
        (_print_json if args.json else views.validation)(result)
    return Exit.FINDINGS if result.failed_on else Exit.DONE


def _urls(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    def warn(finding: api.Finding) -> None:
        say(("warning", "warning: "), f"{finding.url}: {finding.message} ({finding.code})")

    show_each("", api.urls(args.source, Options(**given), on_damage=warn))
    return Exit.DONE


def _explain(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    (_print_json if args.json else views.explanation)(api.explain(args.url, Options(**given).out))
    return Exit.DONE


def _diff(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    result = api.diff(Options(**given).out)
    if not result.published:
        say("These changes are not in the published set: the run was refused or rolled back.")
    if args.json:
        keys = ("added", "changed", "removed", *(("new_findings", "fixed_findings") if args.findings else ()))
        _print_json({key: getattr(result, key) for key in keys})
    else:
        views.diff(result)
    return Exit.DONE


def _export(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    api.export_links(Options(**given).out, sys.stdout)
    return Exit.DONE


def _rollback(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    say(f"The previous set is back in {api.rollback(Options(**given).out)}. Rolling back again undoes this.")
    return Exit.DONE


_COMMANDS = {
    "crawl": _crawl, "demo": _demo, "build": _build, "validate": _validate, "urls": _urls, "explain": _explain,
    "diff": _diff, "export": _export, "rollback": _rollback,
}  # fmt: skip
