"""What the coordinator and a worker say to each other, as MessagePack."""

from typing import Protocol

from crawler.fetch.config import ClientConfig
from crawler.model.pages import Download, ParseResult
from crawler.model.record import Record
from crawler.web.extract import ExtractionOptions
from crawler.web.scope import Rules


class WorkerConfig(Record, frozen=True):
    access: ClientConfig
    rules: Rules
    recipe: ExtractionOptions
    cookies: dict[str, dict[str, str]] = {}  # from the start request, by origin
    chromium: str | None = None


class Job(Record, frozen=True, array_like=True):
    id: int  # the URL's number, or a negative one for a request outside the frontier
    url: str
    etag: str = ""
    last_modified: str = ""
    cookies: dict[str, str] = {}  # set earlier in this redirect chain
    spelling: str = ""  # ask for this, where the server redirects the URL to another spelling of itself
    cap: int = 0  # download a file of up to this many bytes, and do not read it as a page


class Result(Record, frozen=True, array_like=True):
    id: int
    reading: ParseResult
    latency: float = 0.0
    retry_after: float | None = None
    cookies: dict[str, str] = {}
    spelling: str = ""
    download: Download | None = None


class HostQuota(Record, frozen=True, array_like=True):
    """One worker's part of a host's pace."""

    connections: int = 0
    gap: float = 0.0  # seconds between the requests that a rendered page makes


class WorkerCommand(Record, frozen=True):
    brief: WorkerConfig | None = None
    total: int = 0  # connections to all hosts together
    shares: dict[str, HostQuota] = {}
    jobs: list[Job] = []


class WorkerUpdate(Record, frozen=True):
    """The first one, which is empty, says that the worker is ready."""

    results: list[Result] = []
    returned: list[int] = []  # jobs that were not begun
    load: float | None = None  # the part of a core in use
    refusal: str = ""  # the message of a JobError
    crash: str = ""  # the traceback of our own bug


class Channel(Protocol):
    """The way to one worker: a local process or a Ray actor."""

    def send(self, data: bytes) -> None: ...

    async def receive(self) -> bytes | None:
        """None once the worker is gone."""

    async def close(self) -> None: ...
