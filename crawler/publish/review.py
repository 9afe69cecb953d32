"""Holds the new sitemaps against the ones that they would replace, by the rules in `guard`."""

from collections.abc import Sequence

import numpy as np

from crawler import limits
from crawler.audit.result import Audit, Flags, Numbers, code_of, column_of, named_by
from crawler.config import is_url
from crawler.model import Record
from crawler.model.sources import VOUCHING, Source
from crawler.model.verdicts import LOW_VALUE, Reason
from crawler.publish import guard
from crawler.publish.destination import Destination
from crawler.publish.locations import SitemapLocation, subfolder_of
from crawler.publish.rejudged import rejudged_among
from crawler.store.published import PublishManifest
from crawler.store.state import Store
from crawler.web import extract

_BATCH = 10_000


class Review(Record, frozen=True, kw_only=True):
    refusal: str | None
    held: bool  # the refusal is the hold after a rollback
    problems: list[str]
    rejudged: Flags  # it leaves only because this release judges it better than the one that listed it
    guarded_since: Numbers  # this and the next are for the new manifest
    inherited: Flags


def has_reason(audit: Audit, reasons: Sequence[Reason]) -> Flags:
    return np.isin(audit.columns.reason, [code_of(reason) for reason in reasons])


def _outage(audit: Audit, published: Flags) -> str | None:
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
    is_upgrade = before.rules_version != extract.VERSION  # also after a `build` from what an earlier release read
    inherited = published if is_upgrade else column_of(before.inherited, np.bool_, size)
    rejudged = rejudged_among(store, audit, before, left & inherited)

    since = column_of(before.guarded_since, np.uint32, size) if before.guarded_since else _guarded_at_once(published)
    baseline = guard.baseline(since, published, column_of(before.removed, np.uint32, size), audit.now) & ~rejudged
    moves = _moves(store, audit, left, listed & ~baseline)
    lost = baseline & ~listed
    lost[moves.old] = False

    held = before.rolled_back and not options.force and bool(listed.any())
    if not listed.any():  # not even with --force: the schema allows no empty sitemap
        reasons = audit.columns.reason[~has_reason(audit, [Reason.NOT_FOUND])]
        refusal: str | None = "they would be empty" + guard.main_reasons(reasons)
    elif options.force:
        refusal = None
    elif held:
        refusal = "the published ones were restored by a rollback"
    elif destination.other_site:
        refusal = f"{destination.folder} holds the sitemaps of another site, {destination.other_site}"
    else:
        refusal = (
            _outage(audit, published & ~carried)
            or _loss(audit, before, baseline, lost)
            or (None if before.partial else _growth(audit, published, listed))
            or (_against_served(store, audit, destination, listed) if is_first_here else None)
        )

    if options.force or not before.files:
        since = _guarded_at_once(listed)
    else:
        since = guard.next_guarded_since(lost, since, listed, moves, audit.now)
    return Review(
        refusal=refusal,
        held=held,
        problems=[] if refusal else _failing_pages(audit, published & ~carried),
        rejudged=rejudged,
        guarded_since=since,
        inherited=inherited & listed & ~audit.columns.indexable,
    )


def _failing_pages(audit: Audit, published: Flags) -> list[str]:
    """A loss that the guard would refuse once the grace has run out is told while there is time to prevent it."""
    failing = int((published & audit.columns.failing).sum())
    total = int(published.sum())
    if not guard.is_collapse(failing, total, audit.options.max_loss):
        return []
    grace = f"They leave the sitemaps after {limits.GRACE // limits.DAY} days of that."
    return [f"{failing:,} of the {total:,} published pages are failing. {grace}"]


def _guarded_at_once(listed: Flags) -> Numbers:
    return np.where(listed, guard.LONG_AGO, 0).astype(np.uint32)


def _moves(store: Store, audit: Audit, left: Flags, arrivals: Flags) -> guard.Moves:
    """A page moves by a redirect, a canonical or a copy, or when the whole site changes its scheme or www."""
    columns = audit.columns
    successor = np.where(columns.redirects, columns.redirect_target, columns.canonical)
    successor = np.where(successor > 0, successor, columns.duplicate_of)
    outside = np.flatnonzero(left & has_reason(audit, [Reason.EXCLUDED, Reason.NOT_FOUND]))
    for start in range(0, len(outside), _BATCH):
        ids = outside[start : start + _BATCH].tolist()
        successor[ids] = [store.urls.find(audit.scope.site.respelt(url)) for url in store.urls.texts(ids)]
    return guard.find_moves(left, successor, arrivals)


def _loss(audit: Audit, before: PublishManifest, baseline: Flags, lost: Flags) -> str | None:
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
    objection = (
        guard.collapse(int(lost.sum()), int(baseline.sum()), "published before", max_loss)
        or guard.host_collapse(hosts, baseline, lost, max_loss)
        or guard.section_collapse(sections, baseline, lost, max_loss)
    )
    return objection and objection + guard.main_reasons(audit.columns.reason[lost])


def _groups(names: Sequence[str], positions: Numbers) -> guard.Groups:
    """Positions of one name make one group."""
    distinct, merged = np.unique(names, return_inverse=True)
    return guard.Groups(distinct.tolist(), merged.astype(np.uint32)[positions])


def _growth(audit: Audit, before: Flags, listed: Flags) -> str | None:
    unvouched = listed & ~before & ~named_by(audit.columns.sources, *VOUCHING)
    return guard.explosion(int(before.sum()), int(listed.sum()), int(unvouched.sum()))


def _against_served(store: Store, audit: Audit, destination: Destination, listed: Flags) -> str | None:
    """The first sitemaps in a folder replace the ones there. In a web root they also hide those that a CMS serves."""
    options = audit.options
    served = destination.listed
    if options.publish_dir and all(map(is_url, options.sitemap)):
        served = served | audit.columns.listed
    # With no sitemap of the site's own behind them, these were listed by an earlier release, or from another folder.
    junk = has_reason(audit, [*LOW_VALUE, Reason.ACTION])
    served = served & ~(audit.columns.listed & ~named_by(audit.columns.sources, Source.SITEMAP) & junk)
    lost = served & ~listed
    lost[_moves(store, audit, lost, listed & ~served).old] = False
    losses, total = (int(each.sum()) + destination.unknown for each in (lost, served))
    if objection := guard.collapse(losses, total, "in the sitemap that they would replace", options.max_loss):
        return objection + guard.main_reasons(audit.columns.reason[lost])
    return _growth(audit, served, listed)
