"""What the audit decides. Nothing changes it afterwards: the tables and the sitemaps are both made from it."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from crawler.columns import Codes, Flags, Hashes, Numbers
from crawler.config import Options
from crawler.model import Record
from crawler.model.sources import Source
from crawler.model.verdicts import LeftOut, Reach
from crawler.store.crawl import Crawl
from crawler.store.site_model import SiteModel
from crawler.web.scope import Rules, Scope

SourceBits = NDArray[np.uint16]  # the sum of the bits of the sources that name a URL

NO_RULE = 255  # the site model had no say, so the URL's reason is the name of its rule
REACHES = (None, *Reach)  # a column of reaches holds positions in this


def named_by(bits: SourceBits, *sources: Source) -> Flags:
    """The URLs that any of these sources names."""
    return (bits & sum(source.bit for source in sources)) > 0


class Route(IntEnum):
    """The best way that leads to a URL."""

    NONE = 0  # only an earlier run names it, or a source whose URLs can be orphans
    SEEDED = 1  # from a source whose URLs are further start URLs, such as a seed
    POINTED_TO = 2  # by a canonical, hreflang or rel=next
    LINKED = 3  # by links from the start URL


class Columns(Record, frozen=True, kw_only=True):
    """Each column has one value for each URL id."""

    reason: Codes  # INCLUDED, or why the generated sitemaps leave it out; NOT_FOUND for an id that this crawl never met
    reach: Codes
    route: Codes
    fetched: Flags  # its stored page data is from this crawl
    has_links: Flags  # its stored links count: it was fetched, or a limit cut it and earlier links stand in
    failing: Flags  # fetched, with a failure that may pass
    noindex: Flags
    indexable: Flags  # its own response lets a search engine index it
    listable: Flags  # fetched and fit to list, whatever --omit and --orphans say
    grace_since: Numbers  # it is included only because it was published before, since this time
    listed: Flags  # an existing sitemap lists it, even one that we published
    sources: SourceBits
    depth: NDArray[np.int32]  # clicks from the start URL, or -1
    parent: Numbers  # the step before it on a shortest path
    inlinks: Numbers
    nofollow_inlinks: Numbers
    noindex_inlinks: Numbers
    has_outlinks: Flags
    redirects: Flags
    redirect_target: Numbers  # if that is on the site
    canonical: Numbers  # another URL of the site that it names
    duplicate_of: Numbers  # for reason `duplicate`: the URL that is listed in its place
    content: Hashes  # equal for indexable HTML pages with the same title and main content
    near_duplicate_of: Numbers  # the most similar other page, with --near-duplicates
    similarity: Codes  # to that page, in percent
    link_score: Codes  # 0 to 100; 0 for a redirect or a canonicalised page, which passes its score on
    rule: Codes  # the position in `RULES` of the site model's rule that decided, or `NO_RULE`
    page_type: Numbers  # a position in `SiteModel.type_names`
    family: Numbers  # its position in `SiteModel.families` plus one, or 0
    pattern: Numbers  # its position in `Audit.left_out` plus one, or 0
    section: Numbers  # a position in `Audit.sections`: the section that it is in, or would be in
    lastmod: Numbers
    changed: Flags  # its content changed since the published sitemaps were made
    lastmod_untrue: Flags  # the site's sitemap moved its date, and its content is the same
    dated_content: Hashes  # the version that `lastmod` is the date of; the manifest keeps it for the next audit
    sitemap_lastmod: Numbers  # its date in the existing sitemap


class Audit(Record, frozen=True, kw_only=True):
    crawl: Crawl
    options: Options
    now: int
    rules: Rules  # those of the crawl, with this command's --include and --exclude
    scope: Scope
    columns: Columns
    sections: list[str]
    section_paths: dict[str, str]  # the name of each path that is a section; the manifest keeps it
    top_folder: str  # below which those paths lie; the manifest keeps it too
    home: int  # the page that the start URL leads to
    gaps: list[str]  # why the crawl is incomplete, if it is
    unreadable: list[int]  # linked URLs whose links are unknown, and which may lead to an unproven orphan
    unfetched: int  # how many URLs a limit cut
    left_out: list[LeftOut]  # what the content rule left out, by pattern
    model: SiteModel
    churn: int  # if most pages changed at once, how many
    suggestions: dict[int, tuple[int, ...]] = {}  # pages to link from, best first
