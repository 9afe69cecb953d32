"""From an audit to sitemaps that are ready to publish, with their manifest, their changes and the guard's verdict."""

from pathlib import Path

import numpy as np

from crawler import limits
from crawler.audit.extensions import ValidatedExtensions
from crawler.audit.result import REASONS, Audit, Flags, column_of
from crawler.audit.unchanged import selectors_of
from crawler.model import Record
from crawler.model.verdicts import Reason
from crawler.publish import swap
from crawler.publish.destination import own_files, survey
from crawler.publish.indexnow import is_unreleased
from crawler.publish.layout import Layout, LayoutInput, write_layout
from crawler.publish.locations import SitemapLocation, locations_of, subfolder_of
from crawler.publish.review import Review, has_reason, hosts_down, review
from crawler.store.published import Changes, PublishManifest
from crawler.store.state import Store
from crawler.web.urls import origin_of


class Plan(Record, frozen=True, kw_only=True):
    folder: Path
    manifest: PublishManifest
    changes: Changes
    announce: bytes  # the packed ids of the URLs that IndexNow is to hear of
    refusal: str | None
    held: bool  # the refusal is the hold after a rollback
    problems: list[str]  # for the operator, though they stop nothing


def make_plan(store: Store, audit: Audit, extensions: ValidatedExtensions, before: PublishManifest) -> Plan:
    """Writes the new files into the state, and changes nothing else."""
    options = audit.options
    site = audit.scope.site
    folder = str(Path(options.publish_dir).absolute()) if options.publish_dir else ""
    ours = own_files(store, before, folder)
    locations = locations_of(site.roots, options.sitemap_url, ours)
    destination = survey(store, before, folder, site, locations)

    def can_be_kept(location: SitemapLocation) -> bool:
        files = [file for file in before.files if subfolder_of(file) == location.folder]
        return bool(files) and all(file in ours and (destination.folder / file.name).is_file() for file in files)

    down = hosts_down(audit, before, locations)
    kept = [location for location in down if can_be_kept(location)]
    given = LayoutInput(
        audit=audit, extensions=extensions, before=before, destination=destination, locations=locations, kept=kept
    )
    layout = write_layout(store, given, store.folder / swap.STAGED)
    listed = layout.placement > 0
    verdict = review(store, audit, before, destination, listed=listed, carried=layout.carried, is_first_here=not ours)

    published = column_of(before.placement, np.uint32, len(listed)) > 0
    added = listed & ~published
    changed = listed & published & audit.columns.changed & ~layout.carried
    removed = published & ~listed
    reasons = tuple(REASONS[code] or Reason.NOT_FOUND for code in audit.columns.reason[removed].tolist())
    is_first = not before.files
    changes = Changes(is_first, False, _packed_ids(added), _packed_ids(changed), _packed_ids(removed), reasons)

    # IndexNow is for what changed on the site, and must never learn of a URL that is not public.
    news = added & ~audit.columns.listed if is_first else added | changed | removed
    news &= ~verdict.rejudged & ~has_reason(audit, [Reason.PRIVATE, Reason.ACTION])
    announces = audit.crawl.notifies and not is_unreleased(audit.crawl, options)

    outages = [
        f"{origin_of(location.root)} is down. "
        + ("Its sitemaps are unchanged." if location in kept else "It has no new sitemaps.")
        for location in down
    ]
    return Plan(
        folder=destination.folder,
        manifest=_manifest(audit, before, folder, layout, verdict, removed),
        changes=changes,
        announce=_packed_ids(news) if announces else b"",
        refusal=verdict.refusal,
        held=verdict.held,
        problems=outages + verdict.problems + layout.problems,
    )


def _packed_ids(flags: Flags) -> bytes:
    return np.flatnonzero(flags).astype(np.uint32).tobytes()


def _manifest(
    audit: Audit, before: PublishManifest, folder: str, layout: Layout, verdict: Review, removed: Flags
) -> PublishManifest:
    """A URL that left the sitemaps is remembered, with its date, for as long as it is checked again."""
    columns = audit.columns
    listed = layout.placement > 0
    size = len(listed)
    removed_at = column_of(before.removed, np.uint32, size)
    removed_at[listed | (removed_at < audit.now - limits.RECHECK)] = 0
    removed_at[removed] = audit.now
    remembered = listed | (removed_at > 0)
    lastmod = np.where(layout.carried, column_of(before.lastmod, np.uint32, size), columns.lastmod)
    content = np.where(layout.carried, column_of(before.content, np.uint64, size), columns.dated_content)
    lastmod[~remembered] = 0
    content[~remembered] = 0
    # Nearly every large site has a few unreadable pages, and they hide little. Any other gap may hide much.
    partial = bool(audit.unfetched or (audit.gaps and not audit.unreadable))
    return PublishManifest(
        folder=folder,
        files=layout.files,
        lines=layout.addresses,
        partial=partial,
        behind_login=audit.crawl.behind_login,
        sections=audit.section_paths,
        content_key=audit.crawl.recipe.content_key,
        selectors=selectors_of(audit.crawl),
        rules_version=audit.crawl.recipe.version,
        written=audit.now,
        placement=layout.placement.tobytes(),
        lastmod=lastmod.tobytes(),
        content=content.tobytes(),
        claimed=columns.sitemap_lastmod.tobytes(),
        missed=columns.grace_since.tobytes(),
        removed=removed_at.tobytes(),
        guarded_since=verdict.guarded_since.tobytes(),
        inherited=verdict.inherited.tobytes() if verdict.inherited.any() else b"",
    )
