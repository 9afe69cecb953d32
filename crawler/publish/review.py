"""Holds the new sitemaps against the ones that they would replace, by the rules in `guard`.

Two kinds of URL leave the sitemaps and are no loss. One is a page that has moved to a newly listed address. The other
is *rejudged*: it was listed under another version of the extractor, and leaves only because this version judges it
better. A site can also break on the night of an upgrade, so that needs evidence:

| Its reason is                     | The evidence                                                          |
|-----------------------------------|-----------------------------------------------------------------------|
| action                            | its address is such that it is never requested                        |
| one that the content rule gives   | the page is unchanged since it was published                          |
| the same, for a URL not requested | so are the pages that were requested, from which the verdict is drawn |
| private                           | the page is unchanged, and was never requested as a visitor before    |

So 60 review forms that a new release recognises leave without --force, and 60 products that say "Product not found"
on that same night are refused.
"""

from collections.abc import Sequence

import numpy as np

from crawler import limits
from crawler.audit.result import Audit, named_by
from crawler.audit.unchanged import unchanged_since_published
from crawler.columns import Flags, Numbers, column_of, ids_of
from crawler.config import is_url
from crawler.model import Record
from crawler.model.sources import VOUCHING, Source
from crawler.model.verdicts import LOW_VALUE, Reason, code_of
from crawler.publish import guard
from crawler.publish.destination import Destination
from crawler.publish.guard import Refusal
from crawler.publish.locations import SitemapLocation, subfolder_of
from crawler.store.published import PublishManifest
from crawler.store.state import Store
from crawler.summary.record import RefusalKind
from crawler.web import extract

_BY_CONTENT = (*LOW_VALUE, Reason.DUPLICATE, Reason.SOFT_404)
_FIRST_TO_SEE_PRIVATE = 2  # from this version of the extractor on, a page is requested without the login too


class Review(Record, frozen=True, kw_only=True):
    refusal: Refusal | None
    problems: list[str]
    rejudged: Flags
    guarded_since: Numbers  # this and the next are for the new manifest
    inherited: Flags


def has_reason(audit: Audit, reasons: Sequence[Reason]) -> Flags:
    return np.isin(audit.columns.reason, [code_of(reason) for reason in reasons])


def _outage(audit: Audit, published: Flags) -> Refusal | None:
    failing = published & audit.columns.failing
    checked = published & audit.columns.fetched
    return guard.outage(int(failing.sum()), int(checked.sum()), int(published.sum()))


def hosts_down(audit: Audit, before: PublishManifest, locations: Sequence[SitemapLocation]) -> list[SitemapLocation]:
    """The hosts that failed while another did not. Their published files are kept as they are."""
    placement = column_of(before.placement, np.uint32, len(audit.columns.reason))
    down = []
    for location in locations:
        positions = [position for position, file in enumerate(before.files, 1) if subfolder_of(file) == location.folder]
        if location.root in audit.crawl.hosts_down or _outage(audit, np.isin(placement, positions)):
            down.append(location)
    return down if len(down) < len(locations) else []


def review(
    store: Store,
    audit: Audit,
    before: PublishManifest,
    destination: Destination,
    *,
    listed: Flags,
    carried: Flags,
    is_first_here: bool,
) -> Review:
    """`listed` is what the new sitemaps list. Of those, `carried` are in the kept files of a host that is down."""
    size = len(listed)
    options = audit.options
    published = column_of(before.placement, np.uint32, size) > 0
    left = published & ~listed
    is_upgrade = before.rules_version != extract.VERSION  # a `build` reads no page, so only a crawl ends this
    inherited = published if is_upgrade else column_of(before.inherited, np.bool_, size)
    rejudged = _rejudged_among(store, audit, before, left & inherited)

    since = column_of(before.guarded_since, np.uint32, size)
    baseline = guard.baseline(since, published, column_of(before.removed, np.uint32, size), audit.now) & ~rejudged
    moves = _moves(store, audit, left, listed & ~baseline)
    lost = baseline & ~listed
    lost[moves.old] = False

    refusal: Refusal | None
    if not listed.any():  # not even with --force: the schema allows no empty sitemap
        reasons = audit.columns.reason[~has_reason(audit, [Reason.NOT_FOUND])]
        refusal = guard.with_main_reasons(Refusal(RefusalKind.EMPTY, "they would be empty"), reasons)
    elif options.force:
        refusal = None
    elif before.rolled_back:
        refusal = Refusal(RefusalKind.ROLLBACK, "the published ones were restored by a rollback")
    elif destination.other_site:
        text = f"{destination.folder} holds the sitemaps of another site, {destination.other_site}"
        refusal = Refusal(RefusalKind.OTHER_SITE, text)
    else:
        refusal = (
            _outage(audit, published & ~carried)
            or _loss(audit, before, baseline, lost)
            or (None if before.partial else _growth(audit, published, listed))
            or (_against_served(store, audit, destination, listed) if is_first_here else None)
        )

    if options.force or not before.files:
        since = np.where(listed, guard.LONG_AGO, 0).astype(np.uint32)
    else:
        since = guard.next_guarded_since(lost, since, listed, moves, audit.now)
    return Review(
        refusal=refusal,
        problems=[] if refusal else _failing_pages(audit, published & ~carried),
        rejudged=rejudged,
        guarded_since=since,
        inherited=inherited & listed & ~audit.columns.listable,
    )


def _failing_pages(audit: Audit, published: Flags) -> list[str]:
    """A loss that the guard would refuse once the grace has run out is told while there is time to prevent it."""
    failing = int((published & audit.columns.failing).sum())
    total = int(published.sum())
    if not guard.is_collapse(failing, total, audit.options.max_loss):
        return []
    grace = f"They leave the sitemaps after {limits.GRACE // limits.DAY} days of that."
    return [f"{failing:,} of the {total:,} published pages are failing. {grace}"]


def _rejudged_among(store: Store, audit: Audit, before: PublishManifest, leaving: Flags) -> Flags:
    """`leaving` marks the URLs that another version of the extractor listed, and that this one leaves out."""
    fetched = audit.columns.fetched
    by_content = leaving & has_reason(audit, _BY_CONTENT)
    private = leaving & has_reason(audit, [Reason.PRIVATE]) & (before.rules_version < _FIRST_TO_SEE_PRIVATE)
    sample = by_content & fetched
    rejudged = unchanged_since_published(store, audit.crawl, before, sample | private)
    if not guard.is_collapse(int((sample & ~rejudged).sum()), int(sample.sum()), audit.options.max_loss):
        rejudged |= by_content & ~fetched
    for url_id, url in store.urls.each(ids_of(leaving & has_reason(audit, [Reason.ACTION])).tolist()):
        rejudged[url_id] = audit.scope.crawl_block(url) is not None
    return rejudged


def _moves(store: Store, audit: Audit, left: Flags, arrivals: Flags) -> guard.Moves:
    """A page moves by a redirect, a canonical or a copy, or when the whole site changes its scheme or www."""
    columns = audit.columns
    successor = np.where(columns.redirects, columns.redirect_target, columns.canonical)
    successor = np.where(successor > 0, successor, columns.duplicate_of)
    outside = ids_of(left & has_reason(audit, [Reason.EXCLUDED, Reason.NOT_FOUND]))
    for url_id, url in store.urls.each(outside.data):
        successor[url_id] = store.urls.find(audit.scope.site.respelt(url))
    return guard.find_moves(left, successor, arrivals)


def _loss(audit: Audit, before: PublishManifest, baseline: Flags, lost: Flags) -> Refusal | None:
    max_loss = audit.options.max_loss
    placement = column_of(before.placement, np.uint32, len(lost))
    hosts = _groups(
        ["", *(subfolder_of(file).rstrip("/") or "the start URL's host" for file in before.files)], placement
    )
    # A section that has lost every URL no longer exists, so a published URL counts under the section of its file.
    has_section = np.array([False, *(bool(file.section) for file in before.files)])[placement]
    sections = _groups(
        ["", *(file.section for file in before.files), *audit.sections],
        np.where(has_section, placement, audit.columns.section + len(before.files) + 1),
    )
    refusal = (
        guard.collapse(int(lost.sum()), int(baseline.sum()), "published before", max_loss)
        or guard.host_collapse(hosts, baseline, lost, max_loss)
        or guard.section_collapse(sections, baseline, lost, max_loss)
    )
    return refusal and guard.with_main_reasons(refusal, audit.columns.reason[lost])


def _groups(names: Sequence[str], positions: Numbers) -> guard.Groups:
    """Positions of one name make one group."""
    distinct, merged = np.unique(names, return_inverse=True)
    return guard.Groups(distinct.tolist(), merged.astype(np.uint32)[positions])


def _growth(audit: Audit, before: Flags, listed: Flags) -> Refusal | None:
    unlisted = listed & ~before & ~named_by(audit.columns.sources, *VOUCHING)
    return guard.explosion(int(before.sum()), int(listed.sum()), int(unlisted.sum()))


def _against_served(store: Store, audit: Audit, destination: Destination, listed: Flags) -> Refusal | None:
    """The first sitemaps in a folder replace the ones there. In a web root they also hide those that a CMS serves."""
    options = audit.options
    served = destination.listed
    if options.publish_dir and all(map(is_url, options.sitemap)):
        served = served | audit.columns.listed
    # Junk that only sitemaps of ours list, as those from another output folder may, is not the site's to lose.
    junk = has_reason(audit, [*LOW_VALUE, Reason.ACTION])
    served = served & ~(audit.columns.listed & ~named_by(audit.columns.sources, Source.SITEMAP) & junk)
    lost = served & ~listed
    lost[_moves(store, audit, lost, listed & ~served).old] = False
    losses, total = (int(each.sum()) + destination.unknown for each in (lost, served))
    if refusal := guard.collapse(losses, total, "in the sitemap that they would replace", options.max_loss):
        return guard.with_main_reasons(refusal, audit.columns.reason[lost])
    return _growth(audit, served, listed)
