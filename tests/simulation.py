"""A crawl and its audit with no network and no waiting, for tests of which URLs are fetched and which are listed.

The coordinator, the worker, the store and the audit are the real ones. Requests are answered from the routes, and the
clock jumps over every pause. So a route may be an `async` function that sleeps, and an hour costs nothing.
"""

import asyncio
import inspect
import selectors
import time
from email.message import Message
from unittest.mock import patch

from crawler import api
from crawler.audit.audit import audit
from crawler.audit.result import REASONS
from crawler.crawl.coordinator import Coordinator, pool_for
from crawler.fetch.client import Client
from crawler.model.failure import Failure
from crawler.model.verdicts import Reason
from crawler.store.published import PublishManifest
from crawler.store.state import open_store
from crawler.web.response import Response
from in_process import worker_in_this_process
from loopback import Request, as_sent, route_of

ORIGIN = "http://127.0.0.1"  # an address, so that no name is looked up
_LATENCY = 0.01


class JumpingLoop(asyncio.SelectorEventLoop):
    """Where another loop would sleep, this one moves its clock on. It hears no socket and no other thread."""

    def __init__(self):
        self.now = time.monotonic()
        selector = selectors.SelectSelector()
        selector.select = self._jump
        super().__init__(selector)

    def _jump(self, timeout):
        self.now += timeout
        return []

    def time(self):
        return self.now

    def run_in_executor(self, executor, function, *arguments):
        done = self.create_future()
        try:
            done.set_result(function(*arguments))
        except Exception as error:
            done.set_exception(error)
        return done


class _Network:
    def __init__(self, routes):
        self.routes = routes
        self.requests = []

    async def respond(self, url, wanted, headers, method):
        if not url.startswith(ORIGIN + "/"):
            return Response(error=Failure.CONNECTION)
        fields = Message()
        for name, value in headers.items():
            fields[name] = value
        request = Request(url.removeprefix(ORIGIN), fields, b"", time.monotonic(), None, method)
        self.requests.append(request)
        answer = route_of(self.routes, request.path)
        if callable(answer):
            answer = answer(request)
        if inspect.isawaitable(answer):
            answer = await answer
        await asyncio.sleep(_LATENCY)
        status, sent, body = as_sent(answer, request, ORIGIN)
        received = [(name.lower(), value) for name, value in sent]
        body = body if wanted(status, answer.type or "") else b""
        return Response(status, received, body, latency=time.monotonic() - request.time)


class Audited:
    """What the audit decided, under the names that `Result` and its summary use. URLs are shortened to their paths."""

    def __init__(self, result, urls, requests):
        columns = result.columns
        reasons = {url_id: REASONS[columns.reason[url_id]] for url_id in urls}
        paths = {
            url_id: url.removeprefix(ORIGIN)
            for url_id, url in urls.items()
            if url.startswith(ORIGIN + "/") and reasons[url_id] is not Reason.NOT_FOUND
        }
        self.listed = {path for url_id, path in paths.items() if not reasons[url_id]}
        self.reasons = {path: reasons[url_id] for url_id, path in paths.items() if reasons[url_id]}
        self.depths = {path: int(columns.depth[url_id]) for url_id, path in paths.items() if columns.depth[url_id] >= 0}
        self.gaps = result.gaps
        self.complete = not result.gaps
        self.left_out = result.left_out
        self.fetched = result.crawl.requests
        self.requests = requests


def simulate(routes, start="/", **options):
    settings = api.Options(**{"retries": 0} | options)
    network, loop = _Network(routes), JumpingLoop()

    async def request(client, url, wanted, cap=None, headers={}, method="GET", data=None):  # noqa: B006
        client.requests += 1
        return await network.respond(url, wanted, headers, method)

    with (
        open_store(settings.out, create=True) as store,
        worker_in_this_process(),
        pool_for(settings) as pool,
        patch.object(Client, "request", request),
        patch("time.monotonic", loop.time),
        asyncio.Runner(loop_factory=lambda: loop) as runner,
    ):
        crawl = runner.run(Coordinator(ORIGIN + start, settings, store, lambda _: None).run(pool))
        result = audit(store, crawl, PublishManifest(), settings, store.clock.now())
        return Audited(result, dict(store.urls.all()), network.requests)
