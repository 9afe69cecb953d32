"""sitemap.html: the generated sitemaps as a plain page for visitors."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

from crawler.store.state import Store
from crawler.web.onpage import HTML_SITEMAP_STYLE
from crawler.web.urls import host_of, path_of

NAME = "sitemap.html"
_LINKS = 10_000  # on one page. At some 100 bytes each, that is within the 2 MB that Google reads of a page

Sections = Mapping[str, Sequence[int]]  # the URL ids of each


def _page(title: str, body: str) -> bytes:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{HTML_SITEMAP_STYLE}</style></head>\n"
        f"<body><main><h1>{escape(title)}</h1>\n{body}</main></body></html>\n"
    ).encode()


def _list(heading: str, links: Sequence[tuple[str, str]]) -> str:
    items = "".join(f'<li><a href="{escape(url)}">{escape(text)}</a></li>\n' for url, text in links)
    return (f"<h2>{escape(heading)}</h2>" if heading else "") + f"<ul>\n{items}</ul>\n"


def _titled(store: Store, ids: Sequence[int]) -> list[tuple[str, str]]:
    found = ((url, stored and stored.last_good) for _, url, stored in store.pages.stored(ids))
    return [(url, (page and page.title) or path_of(url)) for url, page in found]


def _numbered_pages(sections: Sections) -> Iterator[tuple[str, str, Sequence[int]]]:
    """The name, label and URL ids of each. A site that fits one page has none."""
    if sum(map(len, sections.values())) <= _LINKS:
        return
    for section, ids in sections.items():
        name = section or "pages"
        for part, start in enumerate(range(0, len(ids), _LINKS), 1):
            label = f"{name}, part {part}" if len(ids) > _LINKS else name
            yield f"sitemap-{name}.{part}.html", label, ids[start : start + _LINKS]


def names(sections: Sections) -> list[str]:
    return [*(name for name, _, _ in _numbered_pages(sections)), NAME]


def pages(store: Store, root: str, sections: Sections) -> Iterator[tuple[str, bytes]]:
    """File names and contents. A large site gets a page of contents, and numbered pages behind it."""
    title = f"Sitemap of {host_of(root)}"
    contents = []
    for name, label, ids in _numbered_pages(sections):
        contents.append((name, label))
        yield name, _page(title, _list(label, _titled(store, ids)))
    if contents:
        yield NAME, _page(title, _list("", contents))
    else:
        yield NAME, _page(title, "".join(_list(section, _titled(store, ids)) for section, ids in sections.items()))
