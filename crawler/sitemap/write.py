"""Writes sitemap XML. Each entry is made as bytes, so that the caller can split files before they pass a limit."""

from collections.abc import Iterable

from crawler.model.extensions import Article, SitemapExtensions, Video
from crawler.sitemap.protocol import EXTENSIONS, NAMESPACE, SIGNATURE, plain
from crawler.web.dates import w3c

_PROLOG = f'<?xml version="1.0" encoding="UTF-8"?>\n{SIGNATURE}\n'
URLSET_END = b"</urlset>\n"


def escape(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace('"', "&quot;").replace("'", "&apos;")


def urlset_start(extended: bool) -> bytes:
    prefixes = "".join(f' xmlns:{prefix}="{uri}"' for prefix, uri in EXTENSIONS.items()) if extended else ""
    return f'{_PROLOG}<urlset xmlns="{NAMESPACE}"{prefixes}>\n'.encode()


def _lastmod(seconds: int) -> str:
    return f"<lastmod>{w3c(seconds)}</lastmod>" if seconds else ""


def url(
    loc: str, lastmod: int = 0, changefreq: str = "", priority: str = "", extras: SitemapExtensions | None = None
) -> bytes:
    """One entry. URLs are in normal form, and videos and articles have passed `crawler.sitemap.protocol`."""
    more = _lastmod(lastmod)
    if changefreq:
        more += f"<changefreq>{changefreq}</changefreq>"
    if priority:
        more += f"<priority>{priority}</priority>"
    if extras:
        loc = extras.spelling or loc
        for code, href in extras.alternates:
            more += f'\n  <xhtml:link rel="alternate" hreflang="{escape(code)}" href="{escape(href)}"/>'
        more += "".join(
            f"\n  <image:image><image:loc>{escape(each)}</image:loc></image:image>" for each in extras.images
        )
        more += "".join(map(_video, extras.videos))
        if extras.article:
            more += _article(extras.article)
    return f"<url><loc>{escape(loc)}</loc>{more}</url>\n".encode()


def _video(video: Video) -> str:
    fields = ""
    for field in video:
        attributes = "".join(f' {name}="{escape(value)}"' for name, value in field.attributes)
        fields += f"<video:{field.name}{attributes}>{escape(field.text)}</video:{field.name}>"
    return f"\n  <video:video>{fields}</video:video>"


def _article(article: Article) -> str:
    return (
        f"\n  <news:news><news:publication><news:name>{escape(plain(article.publication))}</news:name>"
        f"<news:language>{article.language}</news:language></news:publication>"
        f"<news:publication_date>{w3c(article.published)}</news:publication_date>"
        f"<news:title>{escape(plain(article.title))}</news:title></news:news>"
    )


def index(children: Iterable[tuple[str, int]]) -> bytes:
    """An index of addresses with their lastmod."""
    rows = "".join(f"<sitemap><loc>{escape(loc)}</loc>{_lastmod(lastmod)}</sitemap>\n" for loc, lastmod in children)
    return f'{_PROLOG}<sitemapindex xmlns="{NAMESPACE}">\n{rows}</sitemapindex>\n'.encode()
