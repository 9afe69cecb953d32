"""What the explorer's page can ask. `assets/remote.js` is the other side. Requests and responses are JSON."""

import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from aiohttp import web
from msgspec import DecodeError, Meta, Struct, json

from crawler.errors import UsageError
from crawler.explorer import history
from crawler.explorer.downloads import TYPES, write_list
from crawler.explorer.job import CrawlJob, Form
from crawler.explorer.latest import LatestResults
from crawler.exports.workbook import write_sheet
from crawler.store.runs import read_runs
from crawler.tables.explain import click_path, explain
from crawler.ui import folders
from crawler.ui.document import page_with
from crawler.ui.lists import Column, Kind
from crawler.ui.overview import Results, describe, overview
from crawler.ui.selection import Choices, Selection

T = TypeVar("T")
_ASSETS = Path(__file__).with_name("assets")
_MOST_VALUES = 200  # that a filter offers, since nobody reads a longer menu
_CHUNK_BYTES = 1 << 18  # of a download at a time, so that one of gigabytes is never in memory
_Limit = Annotated[int, Meta(ge=1, le=10_000)]


class ListRequest(Struct, frozen=True):
    list: str
    choices: Choices = Choices()
    columns: tuple[str, ...] = ()
    offset: Annotated[int, Meta(ge=0, le=2**40)] = 0
    limit: _Limit = 50
    runs: tuple[int, int] | None = None  # for the list of differences
    format: Literal["csv", "xlsx"] = "csv"

    def selection(self, results: Results) -> Selection:
        lists = results.lists
        if self.runs:
            lists = {history.DIFFERENCES.name: history.differences(results.tables, *self.runs)}
        return Selection(lists, self.list, self.choices)

    def columns_of(self, selection: Selection) -> "tuple[Column, ...]":
        columns = tuple(map(selection.column, dict.fromkeys(self.columns)))
        if not columns or any(column.kind is Kind.FINDING for column in columns):
            raise UsageError("choose the columns to show")
        return columns


class FolderRequest(Struct, frozen=True):
    folder: str
    limit: _Limit


class UrlRequest(Struct, frozen=True):
    url: str


class PathRequest(Struct, frozen=True):
    id: Annotated[int, Meta(ge=1, lt=2**32)]


class Sheet(Struct, frozen=True):
    """A table that the page has worked out itself."""

    name: Annotated[str, Meta(pattern=r"^[a-z-]{1,31}\Z")]
    columns: Annotated[list[str], Meta(min_length=1, max_length=1_000)]
    rows: list[tuple[str | int | float | bool | None, ...]]


class Routes:
    def __init__(self, latest: LatestResults, job: CrawlJob) -> None:
        self._latest = latest
        self._job = job

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._page),
            web.get("/api/status", self._status),
            web.get("/api/download", self._download),
            web.post("/api/workbook", self._workbook),
            web.post("/api/start", self._start),
            web.post("/api/stop", self._stop),
            self._reading("overview", dict, self._overview),
            self._reading("rows", ListRequest, _rows),
            self._reading("count", ListRequest, _count),
            self._reading("values", ListRequest, _values),
            self._reading("folders", FolderRequest, _folders),
            self._reading("explain", UrlRequest, _explain),
            self._reading("path", PathRequest, _path),
            self._reading("past", UrlRequest, _past),
        ]

    def _reading(self, name: str, kind: type[T], answer: Callable[[Results, T], object]) -> web.RouteDef:
        async def handler(request: web.Request) -> web.Response:
            asked = _decoded(request.query.get("ask", "{}"), kind)

            def answered(results: Results) -> web.Response:
                response = _json(answer(results, asked))
                response.headers["Results"] = results.tables.folder.name  # by which the page notices a newer run
                return response

            return await self._latest.read(answered)

        return web.get(f"/api/{name}", handler)

    async def _page(self, request: web.Request) -> web.Response:
        page = page_with("sitechart", [_ASSETS / "start.js", _ASSETS / "remote.js"], connects=True)
        headers = {"Content-Security-Policy": f"{page.policy}; frame-ancestors 'none'"}
        return web.Response(body=page.head + page.tail, content_type="text/html", charset="utf-8", headers=headers)

    def _overview(self, results: Results, _: object) -> dict[str, Any]:
        runs = read_runs(self._latest.out)
        return overview(results, runs) | {
            "runs": runs,
            "kept": list(history.kept_runs(results.tables)),
            "differences": describe(history.DIFFERENCES),
        }

    async def _status(self, request: web.Request) -> web.Response:
        if not self._job.is_running:
            await asyncio.to_thread(self._latest.upgrade)
        kept = self._latest.kept()
        return _json({"results": kept and kept.folder.name, "out": str(self._latest.out), "job": self._job.status()})

    async def _start(self, request: web.Request) -> web.Response:
        if self._latest.kept():  # a later crawl needs the options of the first, and those can name paths
            raise UsageError("this folder has results already. Crawl it again with `sitechart crawl`")
        self._job.start(_decoded(await request.read(), Form))
        return await self._status(request)

    async def _stop(self, request: web.Request) -> web.Response:
        await self._job.stop()
        return await self._status(request)

    async def _download(self, request: web.Request) -> web.StreamResponse:
        asked = _decoded(request.query.get("ask", "{}"), ListRequest)
        with tempfile.TemporaryDirectory(prefix="sitechart-") as folder:

            def write(results: Results) -> Path:
                selection = asked.selection(results)
                path = Path(folder, f"{selection.list.name}.{asked.format}")
                write_list(results.tables.db, selection, asked.columns_of(selection), path)
                return path

            return await _send(request, await self._latest.read(write))

    async def _workbook(self, request: web.Request) -> web.StreamResponse:
        sheet = _decoded(await request.read(), Sheet)
        with tempfile.TemporaryDirectory(prefix="sitechart-") as folder:
            path = Path(folder, f"{sheet.name}.xlsx")
            await asyncio.to_thread(write_sheet, path, sheet.name, sheet.columns, sheet.rows)
            return await _send(request, path)


def _rows(results: Results, asked: ListRequest) -> object:
    selection = asked.selection(results)
    return selection.window(results.tables.db, asked.columns_of(selection), asked.offset, asked.limit)


def _count(results: Results, asked: ListRequest) -> object:
    return results.tables.db.value(asked.selection(results).count())


def _values(results: Results, asked: ListRequest) -> object:
    """The commonest values of a column, with their counts."""
    selection = asked.selection(results)
    column = asked.columns_of(selection)[0]
    if column.kind not in (Kind.CHOICE, Kind.FLAG):
        raise UsageError(f"the column {column.name} has no fixed values")
    return results.tables.db.all(f"{selection.grouped([column])} ORDER BY 2 DESC, 1 LIMIT {_MOST_VALUES}")


def _folders(results: Results, asked: FolderRequest) -> object:
    return folders.children(results.tables.db, results.lists, asked.folder.replace("\0", ""), asked.limit)


def _explain(results: Results, asked: UrlRequest) -> object:
    return explain(results.tables, asked.url, all_links=False)


def _path(results: Results, asked: PathRequest) -> object:
    db = results.tables.db
    return click_path(db, asked.id) if db.value("SELECT true FROM urls WHERE id = $id", id=asked.id) else []


def _past(results: Results, asked: UrlRequest) -> object:
    return history.past_of(results.tables, asked.url)


def _decoded(text: str | bytes, kind: type[T]) -> T:
    try:
        return json.decode(text, type=kind)
    except (DecodeError, UnicodeError) as error:
        raise UsageError(f"the request is not valid: {error}") from None


def _json(value: object) -> web.Response:
    return web.Response(body=json.encode(value), content_type="application/json")


async def _send(request: web.Request, path: Path) -> web.StreamResponse:
    headers = {"Content-Type": TYPES[path.suffix[1:]], "Content-Disposition": f'attachment; filename="{path.name}"'}
    response = web.StreamResponse(headers=headers)
    response.content_length = path.stat().st_size
    await response.prepare(request)
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            await response.write(chunk)
    return response
