"""A small garden shop with the faults that real sites have, served on loopback."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

# The port differs from run to run, so the shop is crawled as the staging site of this address.
PUBLIC = "https://garden.example"
_PLANTS = "aster basil clematis dahlia echinacea fennel geranium hellebore iris jasmine lavender lupin mint peony rosemary sage salvia thyme tulip verbena wisteria yarrow"  # noqa: E501
_GUIDES = "composting dividing drainage feeding mulching potting pruning sowing staking watering weeding wintering"
_JOURNAL = "first-frost bare-roots seed-swap spring-bulbs slug-patrol dry-summer open-day late-colour leaf-mould new-glasshouse"  # noqa: E501
_POLL_SECONDS = 0.02  # shutting down waits for the next poll, which by default is half a second away
_MENU = ("/", "/plants/", "/guides/", "/journal/", "/about")


class Reply(NamedTuple):
    body: str = ""
    status: int = 200
    type: str = "text/html; charset=utf-8"
    location: str = ""


def _name(path: str) -> str:
    return path.strip("/").rpartition("/")[2].replace("-", " ").capitalize() or "Home"


def _anchors(links: tuple[str, ...]) -> str:
    return "".join(f'<a href="{link}">{_name(link)}</a> ' for link in links)


def _page(title: str, *links: str, head: str = "", text: str = "") -> Reply:
    head += f'<meta name="description" content="{title} at the Garden Shop">'
    return Reply(
        f'<!doctype html><html lang="en"><head><title>{title}</title>{head}</head><body><nav>{_anchors(_MENU)}</nav>'
        f"<main><h1>{title}</h1><p>{text or f'Our notes on {title.lower()}.'}</p>{_anchors(links)}</main></body></html>"
    )


def _xml(root: str, tag: str, paths: list[str]) -> Reply:
    rows = "".join(f"<{tag}><loc>{PUBLIC}{path}</loc></{tag}>" for path in paths)
    return Reply(f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{rows}</{root}>', type="text/xml")


def _site() -> dict[str, Reply]:
    plants, guides, journal = (
        [f"/{folder}/{name}" for name in names.split()]
        for folder, names in (("plants", _PLANTS), ("guides", _GUIDES), ("journal", _JOURNAL))
    )
    orphans = ["/offers/spring-sale", "/plants/foxglove", "/guides/topiary"]
    site = {path: _page(_name(path)) for path in (*plants, *guides, *journal, *orphans, "/delivery", "/staff/rota")}
    for day, path in enumerate(journal, 1):
        site[path] = _page(_name(path), head=f'<meta property="article:modified_time" content="2025-03-{day:02}">')
    red = '<link rel="canonical" href="/plants/tulip">'
    listed = [
        "/",
        "/about",
        "/plants/",
        *plants[:18],
        "/plants/foxglove",
        "/plants/bindweed",
        "/plants/tulip?colour=red",
    ]
    return site | {
        "/robots.txt": Reply(f"User-agent: *\nDisallow: /staff/\nSitemap: {PUBLIC}/sitemap.xml\n", type="text/plain"),
        "/sitemap.xml": _xml("sitemapindex", "sitemap", ["/sitemap-shop.xml", "/sitemap-reading.xml"]),
        "/sitemap-shop.xml": _xml("urlset", "url", [*listed, "/offers/spring-sale", "/basket", "/shipping"]),
        "/sitemap-reading.xml": _xml(
            "urlset", "url", ["/guides/", *guides, "/guides/topiary", "/journal/", *journal[:6]]
        ),
        "/": _page("The Garden Shop", "/basket", "/shipping", "/catalogue.pdf", "/events?month=1", "/staff/rota"),
        "/about": _page("About us", "/team", "/contact", "http://localhost:3000/press", "/offers/old-prices"),
        "/basket": _page("Basket", head='<meta name="robots" content="noindex">'),
        "/catalogue.pdf": Reply("%PDF-1.7", type="application/pdf"),
        "/shipping": Reply(status=301, location="/postage"),
        "/postage": Reply(status=302, location="/delivery"),
        "/contact": Reply(status=301, location="/contact/"),
        "/contact/": Reply(status=301, location="/contact"),
        "/team": Reply("<h1>Not found</h1>", 404),
        "/plants/": _page("Plants", *plants, "/plants/tulip?colour=red", "/plants/nettle", "/plants/garden-mint"),
        "/plants/nettle": Reply("<h1>Not found</h1>", 404),
        "/plants/bindweed": Reply("<h1>Gone</h1>", 410),
        "/plants/garden-mint": _page("Mint"),
        "/plants/tulip?colour=red": _page("Tulip", head=red),
        "/plants/yarrow": _page("Yarrow", head='<link rel="canonical" href="/plants/nettle">'),
        "/guides/": _page("Guides", *guides),
        "/guides/potting": _page("", text="Choose a pot one size up."),
        "/guides/pruning": _page("Pruning", "/plants/nettle"),
        "/journal/": _page("Journal", *journal),
    }


_SITE = _site()


def _reply(path: str) -> Reply:
    if month := re.fullmatch(r"/events\?month=(\d{1,6})", path):  # a calendar with no end
        return _page("Events", f"/events?month={int(month[1]) + 1}", text=f"Nothing is planned for month {month[1]}.")
    return _SITE.get(path) or _page("Sorry", text="We cannot find that page.")  # with status 200


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        reply = _reply(self.path)
        body = reply.body.encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.type)
        self.send_header("Content-Length", str(len(body)))
        if reply.location:
            self.send_header("Location", reply.location)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The crawl's own output is the demonstration."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 64  # the default of 5 would make a burst of new connections wait

    def handle_error(self, request: object, client_address: object) -> None:
        """Workers drop their connections when the crawl ends."""


@contextmanager
def served() -> Iterator[str]:
    """Serve the shop, and give its address."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
