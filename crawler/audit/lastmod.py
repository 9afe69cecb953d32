"""When each page last changed. A page for which no source is believed gets no lastmod, and none is made up.

A page's first date is the first of these that it has: its own modified date, its date in the existing sitemap, its
Last-Modified header, its own published date. From then on the date moves only with an edit (see `crawler.audit.edits`),
and is never erased. It moves to the page's own date if that has advanced, and otherwise to the time of the crawl.

So a page that came with `Last-Modified: 2 Jan` keeps that date through every deploy, until a sentence of it changes.
Pages are compared with the version that the published sitemaps date, so a run that is refused moves nothing.
"""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from crawler import limits
from crawler.audit.edits import Change, edits_among
from crawler.audit.responses import Responses, stored_pages
from crawler.audit.sources import Sources
from crawler.columns import Flags, Hashes, Numbers, column_of, flags_at, ids_of
from crawler.keys import key_of
from crawler.model import Record
from crawler.model.pages import ContentKind
from crawler.store.crawl import Crawl
from crawler.store.published import PublishManifest
from crawler.store.site_model import SiteModel
from crawler.store.state import Store
from crawler.web import dates
from crawler.web.urls import folder_of

# On a site of up to this many pages, a Last-Modified that most of them share is not taken for the time of a deploy.
_SMALL_SITE = 20  # for a first date, since so few pages may well have been written in one sitting
_FEW_FILES = 2  # for a document's edit, where a wrong new date would go to every document with each deploy


class Dates(Record, frozen=True, kw_only=True):
    lastmod: Numbers
    changed: Flags
    untrue: Flags  # the site's sitemap moved its date, and its content is the same
    dated_version: Hashes  # the version that `lastmod` is the date of
    churn: int  # if the text of most pages changed, how many


def differs_from_published(responses: Responses, manifest: PublishManifest) -> Flags:
    """Whether a page has changed since it was published. A version without blocks is the hash of the page's text."""
    before = column_of(manifest.content, np.uint64, len(responses.version))
    differs: Flags = (before > 0) & (before != responses.version) & (before != responses.content)
    return differs


def compute_lastmod(
    store: Store,
    crawl: Crawl,
    manifest: PublishManifest,
    responses: Responses,
    sources: Sources,
    model: SiteModel,
    checked: Flags,
) -> Dates:
    """`checked` marks the pages whose stored response is fit to be dated."""
    size = len(checked)
    lastmod = column_of(manifest.lastmod, np.uint32, size)
    before = column_of(manifest.content, np.uint64, size)
    is_new = before == 0
    if manifest.content_key != crawl.recipe.content_key:  # other options chose the main content
        before[:] = 0
    compared = checked & (before > 0) & (responses.version > 0)
    differing = compared & (before != responses.version)
    own_date = _past(responses.page_lastmod, crawl.ended)
    header_date = _past(responses.header_lastmod, crawl.ended)
    stamps = header_date[checked & (header_date > 0)]

    files_deploy = _deploy(stamps, _FEW_FILES, len(stamps))
    edited, churn = _edited(store, model, before, compared, differing, checked & is_new, files_deploy)
    stated = np.where(responses.is_html, own_date, header_date)
    moved = np.where(stated > lastmod, stated, np.maximum(crawl.ended, lastmod + 1))
    lastmod[edited] = moved[edited]

    # Last-Modified moves with every deploy, so it is believed only of a page that is seen for the first time.
    deploy = _deploy(stamps, _SMALL_SITE, int(checked.sum()))
    header_date[~is_new | ((header_date >= deploy.start) & (header_date < deploy.stop))] = 0
    listed_date = np.where(sources.usable_lastmod <= crawl.ended, sources.usable_lastmod, 0)
    for source in (own_date, listed_date, header_date, _past(responses.page_published, crawl.ended)):
        undated = checked & (lastmod == 0)
        lastmod[undated] = source[undated]

    claimed_before = column_of(manifest.claimed, np.uint32, size)
    claims_change = (claimed_before > 0) & (sources.sitemap_lastmod > np.maximum(claimed_before, lastmod))
    return Dates(
        lastmod=lastmod,
        changed=edited,
        untrue=compared & ~differs_from_published(responses, manifest) & claims_change,
        dated_version=np.where(checked & (responses.version > 0), responses.version, before),
        churn=churn,
    )


def lies_ahead(column: Numbers, now: int) -> Flags:
    """A bare date in a zone east of ours can be most of a day early."""
    ahead: Flags = column > now + np.where(column % limits.DAY, dates.JUST_NOW, limits.DAY)
    return ahead


def _past(column: Numbers, now: int) -> Numbers:
    return np.where(lies_ahead(column, now), 0, column).astype(np.uint32)


def _deploy(stamps: Numbers, smallest_site: int, pages: int) -> range:
    """The moment at which most of the site was copied to its server, if Last-Modified shows one."""
    return dates.shared_stamp(stamps.tolist(), pages / 2) if pages > smallest_site else range(0)


def _folder_key(url: str) -> int:
    """32 bits that are equal for the pages of one folder. `/blog/post/` lies in `/blog/`, as `/blog/post` does."""
    return key_of(folder_of(url.partition("?")[0].rstrip("/"))) >> 32


def _edited(
    store: Store, model: SiteModel, before: Hashes, compared: Flags, differing: Flags, arrivals: Flags, deploy: range
) -> tuple[Flags, int]:
    size = len(before)
    if not differing.any():
        return differing, 0
    folders = np.zeros(size, np.uint32)
    for url_id, url in store.urls.all():
        folders[url_id] = _folder_key(url)
    by_folder = np.sort(folders[compared])

    def folder_size(folder: int) -> int:
        key = np.uint32(folder)
        return int(by_folder.searchsorted(key, "right") - by_folder.searchsorted(key, "left"))

    types = column_of(model.types, np.uint32, size)
    has_arrivals = arrivals.any()

    def links_to_new_page(url_id: int) -> bool:
        frame = model.frame_links[types[url_id]] if model.frame_links else {}
        return any(arrivals[target] and target not in frame for target in store.pages.links(url_id).follow)

    def changes() -> Iterator[Change]:
        for url_id, _, page in stored_pages(store, ids_of(differing)):
            earlier = store.pages.earlier(url_id, int(before[url_id]))
            if earlier and page.kind is ContentKind.DOCUMENT and page.header_lastmod in deploy:
                page = replace(page, header_lastmod=earlier.header_lastmod or page.header_lastmod)
            # With no earlier page to compare, an equal hash of the text is all that shows it to be unchanged.
            if earlier or page.prints.content != before[url_id]:
                has_gained = bool(has_arrivals) and links_to_new_page(url_id)
                yield Change(url_id, int(folders[url_id]), earlier, page, model.frame_keys, has_gained)

    edits = edits_among(changes, folder_size, int(compared.sum()))
    return flags_at(edits.ids, size), edits.churn
