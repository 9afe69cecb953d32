"""The first crawl of a folder, started from the browser.

The browser can set only the fields of `Form`. None of them names a path, runs a command or carries a login.
"""

import asyncio
import logging
import time
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

from msgspec import DecodeError, Struct, json
from msgspec.structs import asdict, replace

from crawler import api
from crawler.errors import SitechartError, UsageError, without_logins
from crawler.fetch.config import typed_url
from crawler.model.runs import Outcome, Progress

_log = logging.getLogger(__name__)
_SHOWN_MESSAGES = 20  # the latest. They are sent again each time the page asks for the status


class JobState(StrEnum):
    """`assets/start.js` reads these values."""

    IDLE = "idle"
    RUNNING = "running"
    STOPPING = "stopping"
    STOPPED = "stopped"  # it can be resumed
    FAILED = "failed"
    DONE = "done"
    ELSEWHERE = "elsewhere"  # another process is crawling into this folder


class Form(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    max_pages: int | None = None
    rate: float | None = None
    exclude: tuple[str, ...] = ()
    subdomains: bool = False
    render: bool = False
    check_external: bool = False


class _Status(Struct):
    """The part of status.json that is read here."""

    site: str
    outcome: Outcome
    message: str = ""


class CrawlJob:
    """At most one crawl at a time. Starting again with the same form resumes a crawl that was stopped."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._saved_form = out / "state" / "explorer.json"
        self._task: asyncio.Task[None] | None = None
        self._form: Form | None = None
        self._state = JobState.IDLE
        self._progress = Progress("starting")
        self._messages: list[str] = []
        self._error = ""
        self._started = 0.0

    @property
    def is_running(self) -> bool:
        return bool(self._task and not self._task.done())

    def start(self, form: Form) -> None:
        if self.is_running:
            raise UsageError("a crawl is under way already")
        url = form.url.strip()
        if not url or without_logins(url) != url:
            raise UsageError("give the site's address, without a login. For a login, use `sitechart crawl`")
        typed_url(url)
        chosen = {name: value for name, value in asdict(form).items() if name != "url" and value is not None}
        options = api.Options(out=self._out, **chosen)
        self._form = replace(form, url=url)
        self._state = JobState.RUNNING
        self._progress = Progress("starting")
        self._messages = []
        self._error = ""
        self._started = time.monotonic()
        self._task = asyncio.create_task(self._crawl(url, options))

    async def stop(self) -> None:
        if self._task and self.is_running:
            if self._state is JobState.RUNNING:
                self._state = JobState.STOPPING
                self._task.cancel()
            await asyncio.wait([self._task])

    def status(self) -> dict[str, Any]:
        own = {
            "state": self._state,
            "form": self._form,
            "progress": asdict(self._progress),
            "messages": self._messages,
            "error": self._error,
            "seconds": round(time.monotonic() - self._started) if self.is_running else None,
        }
        return own | self._left_behind() if self._state is JobState.IDLE else own

    async def _crawl(self, url: str, options: api.Options) -> None:
        try:
            await api.crawl_async(url, options, on_progress=self._note)
            self._state = JobState.DONE
        except asyncio.CancelledError:
            self._state = JobState.STOPPED
        except Exception as error:
            if not isinstance(error, SitechartError):
                _log.exception("the crawl failed")
            self._state = JobState.FAILED
            self._error = str(error) or type(error).__name__
        if self._state is JobState.STOPPED or (self._state is JobState.FAILED and self._progress.done):
            with suppress(OSError):
                self._saved_form.write_bytes(json.encode(self._form))
        if self._state is JobState.FAILED and (
            resumable := self._resumable()
        ):  # a mistyped form must not hide a stopped crawl
            self._state = JobState.STOPPED
            self._form = resumable

    def _resumable(self) -> Form | None:
        try:
            return json.decode(self._saved_form.read_bytes(), type=Form)
        except (OSError, DecodeError):
            return None

    def _note(self, progress: Progress) -> None:
        if progress.message:
            self._messages = [*self._messages, progress.message][-_SHOWN_MESSAGES:]
        elif progress.done or progress.stage == "crawling":
            self._progress = progress
        else:  # the later stages count nothing, and the crawl's counts stay on show
            self._progress = replace(self._progress, stage=progress.stage, queued=0)

    def _left_behind(self) -> dict[str, Any]:
        """The state of a crawl that an earlier explorer or a command began in this folder."""
        try:
            last = json.decode((self._out / "status.json").read_bytes(), type=_Status)
        except (OSError, DecodeError):
            return {}
        resumable = self._resumable()
        has_failed = last.outcome is Outcome.FAILED
        if last.outcome is Outcome.RUNNING:
            state = JobState.ELSEWHERE
        else:
            state = JobState.FAILED if has_failed and not resumable else JobState.STOPPED
        return {"state": state, "form": resumable or Form(last.site), "error": last.message if has_failed else ""}
