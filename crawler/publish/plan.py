"""From an audit to sitemaps that are ready to publish, with their manifest, their changes and the guard's verdict."""

from pathlib import Path

import numpy as np

from crawler.audit.extensions import ValidatedExtensions
from crawler.audit.result import Audit
from crawler.columns import Flags, column_of
from crawler.model import Record
from crawler.model.verdicts import REASONS, Reason
from crawler.publish import swap
from crawler.publish.destination import own_files, survey
from crawler.publish.guard import Refusal
from crawler.publish.indexnow import is_unreleased
from crawler.publish.layout import LayoutInput, write_layout
from crawler.publish.locations import SitemapLocation, locations_of, subfolder_of
from crawler.publish.manifest import next_manifest
from crawler.publish.review import has_reason, hosts_down, review
from crawler.store.published import Changes, PublishManifest
from crawler.store.state import Store
from crawler.web.urls import origin_of


class Plan(Record, frozen=True, kw_only=True):
    folder: Path
    manifest: PublishManifest
    changes: Changes
    announce: bytes  # the packed ids of the URLs that IndexNow is to hear of
    refusal: Refusal | None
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
    to_announce = added & ~audit.columns.listed if is_first else added | changed | removed
    to_announce &= ~verdict.rejudged & ~has_reason(audit, [Reason.PRIVATE, Reason.ACTION])
    announces = audit.crawl.notifies and not is_unreleased(audit.crawl, options)

    outages = [
        f"{origin_of(location.root)} is down. "
        + ("Its sitemaps are unchanged." if location in kept else "It has no new sitemaps.")
        for location in down
    ]
    return Plan(
        folder=destination.folder,
        manifest=next_manifest(audit, before, folder, layout, verdict, removed),
        changes=changes,
        announce=_packed_ids(to_announce) if announces else b"",
        refusal=verdict.refusal,
        problems=outages + verdict.problems + layout.problems,
    )


def _packed_ids(flags: Flags) -> bytes:
    return np.flatnonzero(flags).astype(np.uint32).tobytes()
