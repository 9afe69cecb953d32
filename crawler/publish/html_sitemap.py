"""sitemap.html: the set as a plain page for visitors."""

from collections.abc import Iterator, Sequence
from html import escape

from crawler.store.state import Store
from crawler.web.urls import host_of, path_of

NAME = "sitemap.html"
_LINKS = 10_000  # on one page
_STYLE = (
    ":root{color-scheme:light dark}body{font:1rem/1.6 system-ui,sans-serif;max-width:60rem;margin:2rem auto;"
    "padding:0 1rem}ul{columns:22rem;padding-left:1.2rem}li{break-inside:avoid;overflow-wrap:anywhere}"
)


def _page(title: str, body: str) -> bytes:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>\n"
        f"<body><main><h1>{escape(title)}</h1>\n{body}</main></body></html>\n"
    ).encode()


def _list(heading: str, links: Sequence[tuple[str, str]]) -> str:
    items = "".join(f'<li><a href="{escape(url)}">{escape(text)}</a></li>\n' for url, text in links)
    return (f"<h2>{escape(heading)}</h2>" if heading else "") + f"<ul>\n{items}</ul>\n"


def _titled(store: Store, ids: Sequence[int]) -> list[tuple[str, str]]:
    found = ((url, page and page.sound) for _, url, page in store.pages.stored(ids))
    return [(url, (facts and facts.title) or path_of(url)) for url, facts in found]


def pages(store: Store, root: str, parts: Sequence[tuple[str, list[int]]]) -> Iterator[tuple[str, bytes]]:
    """File names and contents. A large site gets a page of contents, and numbered pages behind it."""
    title = f"Sitemap of {host_of(root)}"
    sections: dict[str, list[int]] = {}
    for section, ids in parts:
        sections.setdefault(section, []).extend(ids)
    if sum(map(len, sections.values())) <= _LINKS:
        yield NAME, _page(title, "".join(_list(section, _titled(store, ids)) for section, ids in sections.items()))
        return
    contents = []
    for section, ids in sections.items():
        for number, start in enumerate(range(0, len(ids), _LINKS), 1):
            label = (section or "pages") + (f", part {number}" if len(ids) > _LINKS else "")
            contents.append((f"sitemap-{section or 'pages'}.{number}.html", label))
            yield contents[-1][0], _page(title, _list(label, _titled(store, ids[start : start + _LINKS])))
    yield NAME, _page(title, _list("", contents))
