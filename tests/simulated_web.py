"""Sites in memory, crawled on a clock that jumps, so that a minute's outage takes a moment and every run is the same.

The coordinator, the worker and the HTTP client are the real ones, all on one event loop. Only aiohttp's session is a
stand-in, so no socket is opened and no name is looked up. Routes are those of `loopback`.
"""

import asyncio
import selectors
import socket
from contextlib import asynccontextmanager, contextmanager
from email.message import Message
from functools import partial
from http.cookies import SimpleCookie
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import aiohttp
from msgspec.structs import replace

from crawler import api, loop
from crawler.audit.audit import audit
from crawler.audit.result import REASONS
from crawler.crawl.coordinator import Coordinator, pool_for
from crawler.crawl.workers.worker import Worker
from crawler.model.verdicts import Reason
from crawler.store.published import PublishManifest
from crawler.store.state import open_store
from loopback import Request, plain, word
from results import Result

SILENCE = object()  # as an answer: the server takes the request and never responds


class JumpingLoop(asyncio.SelectorEventLoop):
    """Where another loop would sleep, this one moves its clock on. It has no threads."""

    def __init__(self, now):
        self.now = now
        selector = selectors.SelectSelector()
        selector.select = self._jump
        super().__init__(selector)

    def _jump(self, timeout):
        self.now += timeout
        return []

    def time(self):
        return self.now

    def run_in_executor(self, executor, function, *arguments):
        future = self.create_future()
        future.set_result(function(*arguments))
        return future


class Site:
    """The route `*` answers whatever no other does. A route may raise an `OSError`, as a connection would."""

    def __init__(self, origin, routes):
        self.origin, self.url, self.routes, self.requests = origin, origin + "/", dict(routes), []

    def answer(self, request):
        self.requests.append(request)
        answer = self.routes.get(request.path) or self.routes.get("*") or plain("not found", 404)
        return answer(request) if callable(answer) else answer

    def asked(self, path):
        return [request for request in self.crawled if request.path == path]

    @property
    def crawled(self):
        """The requests, without the canaries."""
        return [request for request in self.requests if request.headers["Cache-Control"] != "no-cache"]

    @property
    def canaries(self):
        return len(self.requests) - len(self.crawled)


class Web:
    """Any number of sites, and one output folder. `said` has the messages for the user."""

    def __init__(self, out):
        self.out, self.sites, self.said, self.now = out, {}, [], 1000.0
        self.latency = lambda: 0.01

    def serve(self, routes):
        host = f"site{len(self.sites)}.example"
        self.sites[host] = Site(f"http://{host}", routes)
        return self.sites[host]

    def crawl(self, site, start="/", **options):
        """A whole run, with its report and its sitemaps."""
        site, settings = self._prepare(site, options)
        with self._in_place():
            summary = api.crawl(site.origin + start, settings, on_progress=self._listen)
        return Result(Path(settings.out), options.get("public_url", site.origin), summary)

    def audit(self, site, start="/", **options):
        """A run that stops before its report, which is most of a run's time. So it publishes nothing."""
        site, settings = self._prepare(site, options)
        with self._in_place(), open_store(settings.out, create=True) as store, pool_for(settings) as pool:
            crawl = loop.run(Coordinator(site.origin + start, settings, store, self._listen).run(pool))
            verdicts = audit(store, crawl, PublishManifest(), settings, store.clock.now())
            store.crawl.put(replace(crawl, finished=True))
            store.commit()
            codes = verdicts.columns.reason
            reasons = {url.removeprefix(site.origin): REASONS[codes[url_id]] for url_id, url in store.urls.all()}
        return SimpleNamespace(
            listed={path for path, reason in reasons.items() if reason is None},
            reasons={path: reason for path, reason in reasons.items() if reason not in (None, Reason.NOT_FOUND)},
            complete=not verdicts.gaps,
            hosts_down=crawl.hosts_down,
        )

    def _prepare(self, site, options):
        site = self.serve(site) if isinstance(site, dict) else site
        return site, api.Options(**{"out": self.out, "retries": 0, "workers": 1} | options)

    def _listen(self, progress):
        if progress.message:
            self.said.append(progress.message)

    @contextmanager
    def _in_place(self):
        with (
            patch("crawler.loop._runner", self._runner),
            patch("crawler.crawl.workers.process.ProcessChannel.open", _Channel.open),
            patch("crawler.crawl.workers.worker.Watchdog", _NoWatchdog),
            patch("aiohttp.ClientSession", partial(_Session, self)),
            patch("socket.getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("127.0.0.1", 0))]),
        ):
            yield

    @contextmanager
    def _runner(self):
        jumping = JumpingLoop(self.now)
        try:
            with (
                patch.multiple("time", monotonic=jumping.time, perf_counter=jumping.time),
                patch("crawler.fetch.deadlines.perf_counter", jumping.time),
                asyncio.Runner(loop_factory=lambda: jumping) as runner,
            ):
                yield runner
        finally:
            self.now = jumping.now


class _NoWatchdog:
    """The real one would end the process of the tests."""

    def __getattr__(self, name):
        return asyncio.get_running_loop().time


class _Channel:
    def __init__(self):
        self._updates = asyncio.Queue()
        self._worker = Worker(self._updates.put_nowait)
        self._worker.start()
        self.receive = self._updates.get

    @classmethod
    async def open(cls):
        return cls()

    def send(self, data):
        asyncio.get_running_loop().call_soon(self._worker.take, data)

    async def close(self):
        pass


class _Session:
    """What `crawler.fetch.client` uses of an `aiohttp.ClientSession`."""

    def __init__(self, web, middlewares, **_):
        self._web, (self._count,) = web, middlewares

    @asynccontextmanager
    async def request(self, method, url, headers, **_):
        yield await self._count(None, lambda _: self._respond(method, url, headers))

    async def _respond(self, method, url, headers):
        if not (site := self._web.sites.get(url.host)):
            code = socket.EAI_AGAIN if url.host.startswith("unanswered") else socket.EAI_NONAME
            raise aiohttp.ClientConnectorDNSError(url, socket.gaierror(code, "no such name"))
        fields = Message()
        for name, value in headers.items():
            fields[name] = value
        answer = site.answer(Request(url.raw_path_qs, fields, b"", asyncio.get_running_loop().time(), None, method))
        await asyncio.sleep(self._web.latency())
        if answer is SILENCE:
            await asyncio.Event().wait()
        if answer is None:
            raise aiohttp.ServerDisconnectedError
        body = answer.body
        if isinstance(body, str):
            body = body.replace("{site}", site.origin).replace("{word}", word(url.raw_path_qs)).encode()
        given = {"Content-Type": answer.type, "Content-Length": str(len(body)), **dict(answer.headers)}
        is_unchanged = "ETag" in given and given["ETag"] == fields["If-None-Match"]
        chunks = [] if is_unchanged or method == "HEAD" else [body]

        async def read():
            return chunks.pop() if chunks else b""

        return SimpleNamespace(
            status=304 if is_unchanged else answer.status,
            headers={name: value.replace("{site}", site.origin) for name, value in given.items() if value is not None},
            cookies=SimpleCookie(given.get("Set-Cookie")),
            content_length=len(body),
            content=SimpleNamespace(readany=read),
            read=read,
        )

    async def close(self):
        pass
