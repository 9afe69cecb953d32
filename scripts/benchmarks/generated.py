"""Generated sites of any size, served by a bare HTTP server: python -m benchmarks.generated PORT SHAPE PAGES."""

import asyncio
import json
import random
import sys

import uvloop

WORDS = ["oak", "elm", "fir", "ash", "yew", "bay", "fig", "box", "gum", "tea"]
SPELL = str.maketrans({str(digit): word + " " for digit, word in enumerate(WORDS)})
FILLER = "<p>Soil, light and water decide what will grow in a garden, and patience decides the rest.</p>" * 20
NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
APP = b"""
const route = location.pathname === "/" ? "0" : location.pathname.split("-").pop();
fetch(`/api/${route}`).then((answer) => answer.json()).then(({ text, links }) => {
  document.title = text;
  root.innerHTML = `<main><h1>${text}</h1><img src="/i/${route}.png"></main>`
    + links.map((link) => `<a href="${link}">more</a>`).join("");
});
"""
SHELL = b'<!doctype html><link rel=stylesheet href="/app.css"><div id=root></div><script src="/app.js"></script>'


class Site:
    """Shapes: mesh (50 links a page), slow, mixed, hub, chain, orphans, app."""

    def __init__(self, origin, shape, size):
        self.origin, self.shape, self.size = origin, shape, size
        self.paths = ["/", *(f"/{WORDS[number % 10]}/item-{number}" for number in range(1, size))]
        self.anchors = [f'<a href="{path}">Item {number}</a>' for number, path in enumerate(self.paths)]
        self.random = random.Random(1)

    def targets(self, number):
        if self.shape == "hub":
            return range(self.size) if number == 0 else [0]
        if self.shape == "chain":
            return [(number + 1) % self.size]
        if self.shape == "orphans":
            return [0]
        # Ten children make every page reachable. The other forty links are scattered over the whole site.
        start, stride = number * 7919, self.size // 41 + number % 97 + 1
        return [
            n % self.size
            for n in (*range(number * 10 + 1, number * 10 + 11), *range(start, start + 40 * stride, stride))
        ]

    def delay(self, number):
        if self.shape == "slow":  # 50 ms on average, and one answer in 50 ten times slower than the rest
            return 0.05 / 1.18 * self.random.uniform(0.5, 1.5) * (10 if number % 50 == 49 else 1)
        return (0.2 if number * 4 // self.size == 2 else 0.01) if self.shape == "mixed" else 0

    def sitemap(self, path):
        if path == "/sitemap.xml":
            rows = (f"<sitemap><loc>{self.origin}/part-{n}.xml</loc></sitemap>" for n in range(0, self.size, 50_000))
            return f'<sitemapindex xmlns="{NAMESPACE}">{"".join(rows)}</sitemapindex>'
        first = int(path.removeprefix("/part-").removesuffix(".xml"))
        rows = (
            f"<url><loc>{self.origin}{each}</loc><lastmod>2024-{n % 12 + 1:02}-{n % 28 + 1:02}</lastmod></url>\n"
            for n, each in enumerate(self.paths[first : first + 50_000])
        )
        return f'<urlset xmlns="{NAMESPACE}">{"".join(rows)}</urlset>'

    def answer(self, path):
        """Type, body and delay, or None for a 404."""
        if self.shape == "orphans" and path.endswith(".xml"):
            return "text/xml", self.sitemap(path).encode(), 0
        if self.shape == "app" and path.startswith("/app."):
            return ("text/javascript", APP, 0) if path.endswith("js") else ("text/css", b"body{margin:0}", 0)
        digits = "0" if path == "/" else path.rpartition("/")[2].removeprefix("item-")
        if not digits.isdigit() or (number := int(digits)) >= self.size:
            return None
        text = digits.translate(SPELL)
        if path.startswith("/api/"):
            links = [self.paths[target] for target in self.targets(number)]
            return "application/json", json.dumps({"text": text, "links": links}).encode(), 0.02
        if self.shape == "app":
            return "text/html", SHELL, 0
        anchors = "".join(map(self.anchors.__getitem__, self.targets(number)))
        page = f"<!doctype html><title>{text}</title><nav>{anchors}</nav><main><h1>{text}</h1>{FILLER}</main>"
        return "text/html; charset=utf-8", page.encode(), self.delay(number)


class Connection(asyncio.Protocol):
    def __init__(self, site):
        self.site, self.received = site, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.received += data
        if self.received.endswith(b"\r\n\r\n"):
            found, self.received = self.site.answer(self.received.split(b" ", 2)[1].decode()), b""
            kind, body, delay = found or ("text/plain", b"", 0)
            head = f"HTTP/1.1 {200 if found else 404} -\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
            if delay:
                asyncio.get_running_loop().call_later(delay, self.send, head.encode() + body)
            else:
                self.send(head.encode() + body)

    def send(self, data):
        if not self.transport.is_closing():
            self.transport.write(data)


async def serve(port, shape, size):
    site = Site(f"http://127.0.0.1:{port}", shape, int(size))
    server = await asyncio.get_running_loop().create_server(lambda: Connection(site), "127.0.0.1", int(port))
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(*sys.argv[1:]))
