"""More start URLs, given one by one or as a list that somebody saved."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from crawler import limits
from crawler.codec import decode
from crawler.config import is_url
from crawler.errors import UsageError
from crawler.fetch import files
from crawler.sitemap import lists
from crawler.sitemap.read import Document, SitemapFormat
from crawler.web.scope import Site
from crawler.web.urls import Normaliser


def read(sources: Iterable[str]) -> list[str]:
    """The addresses as written. They are read before the first request, so that a bad file costs nothing."""
    return [address for source in sources for address in ([source] if is_url(source) else _from_file(source))]


def _from_file(path: str) -> list[str]:
    file = files.read(path)
    if file.facts.error:
        cause = file.facts.detail or f"it is larger than {limits.SITEMAP_BYTES // limits.MIB} MB"
        raise UsageError(f"--seed {path}: {cause}")
    if file.body.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UsageError(f"--seed {path}: it is a workbook or an archive. Save the sheet with the URLs as CSV")
    if (document := Document(file.body)).form in (SitemapFormat.URLSET, SitemapFormat.FEED):
        return [entry.loc for entry in document.entries()]
    if document.form is SitemapFormat.INDEX:
        raise UsageError(f"--seed {path}: it is a sitemap index. Give it with --sitemap")
    try:
        found = [cell for _, cell, _ in lists.cells(decode(file.body), Path(path).name) if lists.is_address(cell)]
    except csv.Error as error:
        raise UsageError(f"--seed {path}: it is not a list of URLs ({error})") from None
    if not found:
        raise UsageError(f"--seed {path}: it holds no URL. Expected one a line, or a CSV file with a column of them")
    return found


def resolve(addresses: Iterable[str], site: Site, normalise: Normaliser) -> tuple[list[str], list[str]]:
    """The URLs on the site, and the addresses that are not."""
    own, others = [], []
    root = site.roots[0]
    for address in addresses:
        has_base = address.startswith("/") or re.match(r"[a-z]+://", address, re.I)
        url = normalise(address if has_base else f"//{address}", root)
        if url and (adopted := site.to_internal(url)):
            own.append(adopted)
        else:
            others.append(address)
    return own, others
