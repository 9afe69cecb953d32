"""What the coordinator and a worker say to each other, as MessagePack.

Each job travels with a serial number that the dispatcher gave it, and its result comes back under the same number.
"""

from typing import Protocol

from msgspec.structs import replace

from crawler.crawl.static.hosts import Hosting
from crawler.fetch.config import ClientConfig
from crawler.model import Record
from crawler.model.pages import Download, LinkKind, ParseResult
from crawler.web.extract import ExtractionOptions
from crawler.web.scope import Rules


class BuiltFolder(Record, frozen=True):
    """For --folder."""

    path: str  # absolute, with no symbolic link in it
    url: str  # at which it would be served
    promised: dict[str, bytes] = {}  # stand-ins for the files that this run is to write, where the build has none yet
    hosting: Hosting = Hosting()


class WorkerConfig(Record, frozen=True):
    """All that a worker needs to know about the crawl."""

    client: ClientConfig
    rules: Rules
    extraction: ExtractionOptions
    cookies: dict[str, dict[str, str]] = {}  # set on the way to the start page, by origin
    chromium: str | None = None
    folder: BuiltFolder | None = None
    # The origins that are open to all, each with the cookies that it gives a visitor. Their pages are requested both
    # with the login and without it.
    public_origins: dict[str, dict[str, str]] = {}


class Job(Record, frozen=True, array_like=True, tag="page"):
    """Fetch a URL and read it as a page. A redirect is a result, and is not followed."""

    id: int  # the URL's id, which the result repeats; 0 for a URL that has none
    url: str
    etag: str = ""
    last_modified: str = ""
    cookies: dict[str, str] = {}  # set earlier in this redirect chain
    spelling: str = ""  # request this, where the server redirects the URL to another spelling of itself
    anonymous: bool = False  # leave out the login
    no_cache: bool = False  # tell caches on the way to go to the server
    body_hash: int = 0  # of the stored response. An equal one is not parsed, and its result is a 304

    def in_full(self) -> "Job":
        """The same job, with nothing that could make its result a 304."""
        return replace(self, etag="", last_modified="", body_hash=0)


class FileJob(Record, frozen=True, array_like=True, tag="file"):
    """Download a file, such as robots.txt or a sitemap, through its redirects."""

    url: str
    max_bytes: int
    anonymous: bool = False  # without the login, if its host is open to the public


class LinkJob(Record, frozen=True, array_like=True, tag="link"):
    """Learn a URL's status, type and size, and what it loads if it is a style sheet. A redirect is not followed."""

    url: str
    method: str
    kind: LinkKind  # how pages use it
    cookies: dict[str, str] = {}
    anonymous: bool = False


AnyJob = Job | FileJob | LinkJob


class Result(Record, frozen=True, array_like=True):
    id: int
    reading: ParseResult
    latency: float = 0.0  # seconds to the first byte
    retry_after: float | None = None
    cookies: dict[str, str] = {}  # that the response set
    spelling: str = ""  # the other spelling of the URL, if that is where it redirects to
    outline: int = 0  # a hash of title and link count, equal for all copies of a captcha or a maintenance notice
    from_cache: bool = False  # the headers say that a cache served it, so it tells nothing of the server
    download: Download | None = None  # of a FileJob
    trace: str = ""  # of the exception that reading the page raised
    of_visitor: bool = False  # the login got the page, and this is what the request without it got
    seconds: float = 0.0  # for which the job held its connection
    served: int = 0  # the time in its Date header


class HostQuota(Record, frozen=True, array_like=True):
    """One worker's part of a host's pace."""

    connections: int = 0
    delay: float = 0.0  # seconds between the requests of a job that makes several, as a rendered page does


class WorkerCommand(Record, frozen=True):
    config: WorkerConfig | None = None  # only when it has changed
    connections: int = 0  # to all hosts together
    quotas: dict[str, HostQuota] = {}  # by origin; only those that have changed
    paused: list[str] = []  # return the jobs for these origins that have not begun
    jobs: list[tuple[int, AnyJob]] = []


class WorkerUpdate(Record, frozen=True):
    """The first one, which has no results, says that the worker is ready."""

    results: list[tuple[int, Result]] = []
    returned: list[int] = []  # jobs that were not begun
    requests: int = 0  # sent since the last update
    load: float | None = None  # the part of a core in use
    error: str = ""  # the message of a JobError
    crash: str = ""  # the traceback of our own bug


class Channel(Protocol):
    """The way to one worker: a local process or a Ray actor."""

    def send(self, data: bytes) -> None: ...

    async def receive(self) -> bytes | None:
        """None once the worker is gone."""

    async def close(self) -> None: ...
