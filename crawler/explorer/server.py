"""The explorer's web server. It answers the person who started it, and nobody else.

It listens on 127.0.0.1 alone. Every request must carry the token of this start, which keeps out other users of the
machine and other web pages, and must name our own host, which keeps out a page whose name has been pointed at
127.0.0.1. The token is in the address and not in a cookie, since a browser sends a cookie to every port of a host.
"""

import asyncio
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from crawler.errors import JobError, SitechartError, UsageError
from crawler.explorer.job import CrawlJob
from crawler.explorer.latest import LatestResults
from crawler.explorer.routes import Routes

_HOST = "127.0.0.1"
_LONGEST_ADDRESS = 64 * 1024  # a view's filters are in its address, and may hold several long URLs
_LARGEST_BODY = 32 * 1024 * 1024  # a table of counts, sent to be made into a workbook
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def serve(out: Path, *, port: int = 0, browser: bool = True, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. `announce` gets the address once it answers. Port 0 is any free one."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"--out {out} is a file, not a folder")
    if not 0 <= port <= 65_535:
        raise UsageError(f"--port {port}: expected a number from 1 to 65535")
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise JobError(f"cannot listen on port {port}: {cause}. Without --port, a free one is taken") from None

    def ready(address: str) -> None:
        announce(address)
        if browser:  # in a thread, since the call may not return until the browser is closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    with listener, suppress(KeyboardInterrupt):
        asyncio.run(run(out, listener, ready))


async def run(out: Path, listener: socket.socket, ready: Callable[[str], None]) -> None:
    """Serve until cancelled. A crawl that is under way then stops, ready to be resumed."""
    port = listener.getsockname()[1]
    token = secrets.token_urlsafe(24)
    latest = LatestResults(out)
    job = CrawlJob(out)
    app = web.Application(middlewares=[_guard(token, port), _errors], client_max_size=_LARGEST_BODY)
    app.add_routes(Routes(latest, job).table())
    app.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(
        app, access_log=None, handler_cancellation=True, shutdown_timeout=1, max_line_size=_LONGEST_ADDRESS
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        ready(f"http://{_HOST}:{port}/?token={token}")
        await asyncio.Event().wait()
    finally:
        await job.stop()
        await runner.cleanup()
        latest.close()


def _guard(token: str, port: int) -> Middleware:
    names = (_HOST, "localhost")
    hosts = {f"{name}:{port}" for name in names} | (set(names) if port == 80 else set())

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.headers.get("Host", "").lower() not in hosts:
            raise web.HTTPMisdirectedRequest(text=f"The explorer answers only at {_HOST}:{port}.")
        if not secrets.compare_digest(request.query.get("token", "").encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(
                text="Use the whole address that `sitechart open` printed. Each start has a new one."
            )
        return await handler(request)

    return guard


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The views show the text of an error as it is."""
    try:
        return await handler(request)
    except UsageError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except (SitechartError, OSError) as error:
        raise web.HTTPInternalServerError(text=str(error)) from None


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
