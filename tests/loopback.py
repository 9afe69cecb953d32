"""Small sites on loopback. A route is an answer, or a function of the request that gives one or writes its own."""

import hashlib
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from xml.sax.saxutils import escape

NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
HTML = "text/html; charset=utf-8"
_LETTERS = str.maketrans("0123456789", "ghijklmnop")


class Answer(NamedTuple):
    """In text, `{site}` stands for the site's origin and `{word}` for a word that no other path has."""

    body: str | bytes = ""
    status: int = 200
    type: str | None = HTML
    headers: tuple = ()


class Request(NamedTuple):
    path: str
    headers: object
    body: bytes
    time: float
    stream: object
    method: str = "GET"


def word(text):
    return hashlib.sha1(str(text).encode()).hexdigest()[:10].translate(_LETTERS)


def page(*links, title="Page {word}", text="All about {word}.", head="", body="", headers=()):
    anchors = "".join(f'<a href="{link}">to {word(link)}</a>' for link in links)
    if "description" not in head.lower():
        head += '<meta name="description" content="About {word}">'
    heading = "" if "<h1" in text + body else "<header><h1>Heading</h1></header>"
    html = f'<!doctype html><html lang="en"><head><title>{title}</title>{head}</head>'
    return Answer(f"{html}<body>{heading}<nav>{anchors}</nav><main>{text}{body}</main></body></html>", headers=headers)


def redirect(target, status=301, headers=()):
    return Answer(status=status, headers=(("Location", target), *headers))


def plain(text, status=200, headers=()):
    return Answer(text, status, "text/plain", headers)


def canonical(href):
    return f'<link rel="canonical" href="{href}">'


def robots_meta(content):
    return f'<meta name="robots" content="{content}">'


def _entries(root, tag, entries):
    """An entry is an address, or an address and more XML."""
    rows = ""
    for entry in entries:
        loc, more = (entry, "") if isinstance(entry, str) else entry
        rows += f"<{tag}><loc>{'{site}' * loc.startswith('/')}{escape(loc)}</loc>{more}</{tag}>\n"
    prefixes = "".join(
        f' xmlns:{name}="http://www.google.com/schemas/sitemap-{name}/{version}"'
        for name, version in (("image", "1.1"), ("video", "1.1"), ("news", "0.9"))
    )
    start = f'<{root} xmlns="{NAMESPACE}" xmlns:xhtml="http://www.w3.org/1999/xhtml"{prefixes}>'
    return Answer(f"{start}\n{rows}</{root}>", type="application/xml")


def urlset(*entries):
    return _entries("urlset", "url", entries)


def index(*entries):
    return _entries("sitemapindex", "sitemap", entries)


def hub(paths, *more):
    """A start page, and a plain page behind each of its links."""
    return {"/": page(*paths, *more)} | {path: page("/") for path in paths}


def numbered(folder, count):
    return [f"/{folder}/{number:03}" for number in range(count)]


def in_turn(*answers):
    """One answer after another; the last one stays."""
    left = list(answers)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def route_of(routes, path):
    """The route `*` answers whatever no other does."""
    return routes.get(path) or routes.get("*") or plain("not found", 404)


def as_sent(answer, request, origin):
    """The status, the headers and the body that a server sends for an answer."""
    content = answer.body
    if isinstance(content, str):
        content = content.replace("{site}", origin).replace("{word}", word(request.path)).encode()
    etag = dict(answer.headers).get("ETag")
    unchanged = etag is not None and etag == request.headers.get("If-None-Match")
    fields = (("Content-Type", answer.type), ("Content-Length", str(len(content))), *answer.headers)
    headers = [(name, value.replace("{site}", origin)) for name, value in fields if value is not None]
    return 304 if unchanged else answer.status, headers, b"" if unchanged or request.method == "HEAD" else content


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, self.headers, body, time.monotonic(), self.wfile, self.command)
        site.requests.append(request)
        answer = route_of(site.routes, self.path)
        if callable(answer):
            answer = answer(request)
        if answer is None:
            self.close_connection = True
            return
        status, headers, content = as_sent(answer, request, site.origin)
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if content:
            self.wfile.write(content)

    do_HEAD = do_POST = do_GET

    def log_message(self, *_):
        pass


class RequestLog:
    requests: list

    def asked(self, path):
        return [request for request in self.crawled if request.path == path]

    @property
    def crawled(self):
        """The requests, without the canaries, which only check that the site is still up."""
        return [request for request in self.requests if request.headers["Cache-Control"] != "no-cache"]

    @property
    def canaries(self):
        return len(self.requests) - len(self.crawled)


class Site(RequestLog, ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False

    def __init__(self, routes, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes, self.requests, self.closing = dict(routes), [], threading.Event()
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = self.origin + "/"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, address):
        with suppress(OSError):  # a crawler drops connections; anything else is a fault in the test
            raise

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
