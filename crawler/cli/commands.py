"""Each command: gather its options, call the API, print the result."""

import argparse
import atexit
import gc
import os
import sys
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crawler import api
from crawler.cli import results, rows, signals
from crawler.cli.terminal import Display, logging_to_stderr, say, show_each, until_reader_leaves
from crawler.config import OPTIONS, Options, expanded, from_environment, from_file
from crawler.errors import JobError, UsageError
from crawler.model.runs import Exit
from crawler.text import counted

if TYPE_CHECKING:
    from crawler.summary.record import Summary


def _prepare_process() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a thread for each core, and use none
    atexit.register(gc.freeze)  # the last collection would only free memory, and takes 0.04 s
    signals.install()


def _gather(args: argparse.Namespace, names: Collection[str]) -> dict[str, Any]:
    """Flags win over the environment, and that over the file. One file can serve every command."""
    if args.mistake:
        raise UsageError(args.mistake)
    given = from_file(args.config) if args.config else {}
    if args.command == "crawl":
        args.url = args.url or given.get("url")
        if not isinstance(args.url, str):
            raise UsageError("crawl needs a URL, as an argument or as `url` in the --config file")
    given |= from_environment() | {name: value for name, value in vars(args).items() if name in OPTIONS}
    given = {name: value for name, value in given.items() if name in names}
    Options(**given)  # raises if a value is wrong
    return given


def run(args: argparse.Namespace, names: Collection[str]) -> Exit:
    """`names` are the options that this command takes."""
    _prepare_process()
    try:
        given = _gather(args, names)
    except UsageError as error:
        if args.command in ("crawl", "build"):
            from crawler.stages.runs import report_mistake

            report_mistake(error, args.config, vars(args))
        raise
    with logging_to_stderr(given.get("verbose", False)), until_reader_leaves():
        return _COMMANDS[args.command](args, given)
    return Exit.DONE


def _run(job: Callable[[api.OnProgress], "Summary"], lead: Callable[["Summary", float], str]) -> Exit:
    """A `crawl` or a `build`. `lead` makes the first line from the summary and the seconds that the job took."""
    display = Display()
    with signals.point_of_no_return() as commit:

        def on_progress(progress: api.Progress) -> None:
            if progress.stage == "publishing":
                commit()
            display(progress)

        with display:
            summary = job(on_progress)
        results.summary(summary, lead(summary, time.monotonic() - display.started))
    return summary.exit_code


def _crawl(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    from crawler.crawl.workers.process import forked_ahead

    def job(on_progress: api.OnProgress) -> "Summary":
        options = Options(**given)
        with forked_ahead(options):
            return api.crawl(args.url, options, on_progress=on_progress)

    def lead(done: "Summary", seconds: float) -> str:
        requests = f", with {counted(done.requests, 'request')} in all" if done.requests else ""
        return f"{done.site}: {done.urls:,} found, {done.fetched:,} fetched in {seconds:,.1f} s{requests}"

    return _run(job, lead)


def _demo(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    from crawler import demo

    with demo.served() as args.url:
        return _crawl(args, {"out": "sitechart-demo", "public_url": demo.PUBLIC} | given)


def _build(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    return _run(
        lambda on_progress: api.build(**{"out": Options().out} | given, on_progress=on_progress),
        lambda done, _: f"{done.site}: {counted(done.urls, 'URL')} from the crawl of {done.crawled[:10]}",
    )


def _validate(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    result = api.validate(args.source, Options(**given))
    with until_reader_leaves():
        (rows.show_json if args.json else results.validation)(result)
    return Exit.FINDINGS if result.failed_on else Exit.DONE


def _urls(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    def warn(finding: api.Finding) -> None:
        say(("warning", "warning: "), f"{finding.url}: {finding.message} ({finding.code})")

    show_each("", api.urls(args.source, Options(**given), on_damage=warn))
    return Exit.DONE


def _explain(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    (rows.show_json if args.json else results.explanation)(
        api.explain(args.url, Options(**given).out, all_links=args.all)
    )
    return Exit.DONE


def _open(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    from crawler.explorer.server import serve

    out = Path(Options(**given).out)
    serve(out, port=args.port, browser=not args.no_browser, announce=lambda address: print(address, flush=True))
    return Exit.DONE


def _query(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    from crawler.cli.query_watchdog import watched
    from crawler.stages import stored  # the API's form would hold all the rows in memory

    try:
        with stored.query(Path(Options(**given).out), args.sql, ask=watched) as answer:
            rows.FORMATS[args.format](answer.columns, answer.rows)
    except UsageError as error:  # the engine's message has several lines, and a caret under the mistake
        for line in f"sitechart: {error}".split("\n"):
            say(line)
        return Exit.USAGE
    return Exit.DONE


def _history(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    (rows.show_json if args.json else results.history)(api.history(Options(**given).out))
    return Exit.DONE


def _diff(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    from crawler.stages import stored  # the API's form would hold all the changes in memory

    if len(args.folders) not in (0, 2):
        raise UsageError("diff takes two folders to compare, or one folder with --out")
    out, other = map(Path, args.folders) if args.folders else (Path(Options(**given).out), None)
    with stored.diff(out, other, args.since, fields=args.fields) as result:
        if args.since is not None:
            say(f"Compared with run {result.since}.")
        if not (result.published or args.folders) and (result.added or result.changed or result.removed):
            runs = [run for run in api.history(out) if run.urls is not None]
            why = results.why_unpublished(runs[-1] if runs else None)
            say(f"These changes are not in the published sitemaps: {why}.")
        if args.json:
            keys = ["added", "changed", "removed"]
            if args.findings:
                keys += ["new_findings", "fixed_findings"]
            if args.fields:
                keys.append("fields")
            rows.show_json({key: getattr(result, key) for key in keys})
        else:
            results.diff(result)
    return Exit.DONE


def _export(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    out = Options(**given).out
    path = Path(expanded(args.to or ""))
    if path.suffix.lower() == (".csv" if args.what == "xlsx" else ".xlsx"):
        raise UsageError(f"--to {args.to}: `export links` writes CSV, and `export xlsx` a workbook")
    if args.what == "xlsx":
        if not args.to:
            raise UsageError("export xlsx needs --to FILE")
        for note in api.export_xlsx(out, path):
            say(("warning", note))
        say(f"Wrote {args.to}.")
    elif args.to:
        api.history(out)  # a wrong folder must not cost the file that is there
        try:
            with path.open("w", encoding="utf-8-sig", newline="") as file:
                api.export_links(out, file)
        except OSError as error:
            raise JobError(f"cannot write {args.to}: {error.strerror}") from None
        say(f"Wrote {args.to}.")
    else:
        api.export_links(out, sys.stdout)
    return Exit.DONE


def _rollback(args: argparse.Namespace, given: dict[str, Any]) -> Exit:
    from crawler.stages.rollback import rollback  # the API's form does not tell a failed upload from other errors

    options = Options(**given)
    with signals.point_of_no_return() as commit:
        commit()
        restored = rollback(options.out, args.to, options.after_publish)
    say(f"The earlier sitemaps are back in {restored.folder}. Runs publish nothing until one is given --force.")
    for problem in restored.problems:
        say(("warning", problem))
    if restored.after_publish_error:
        say(("error", restored.after_publish_error))
        return Exit.AFTER_PUBLISH
    return Exit.DONE


_COMMANDS = {
    "crawl": _crawl, "demo": _demo, "build": _build, "validate": _validate, "urls": _urls, "explain": _explain,
    "open": _open, "query": _query, "history": _history, "diff": _diff, "export": _export, "rollback": _rollback,
}  # fmt: skip
