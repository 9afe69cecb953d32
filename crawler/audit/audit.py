"""The audit: from stored responses to a verdict on every URL. Each step is a function that returns its columns.

A URL is listed unless a step gives it a reason. The steps come in this order, and the first reason stays:

| Step                | Example of a reason                                                               |
|---------------------|-----------------------------------------------------------------------------------|
| Its own response    | `gone` for a 404, `noindex`, `blocked`                                            |
| The content rule    | `pagination` for /blog?page=2, unless a source vouches for it or --keep names it  |
| What visitors reach | `private` if only the pages of members link to it                                 |
| What names it       | `unlinked` if only our own sitemaps do                                            |
| The user's options  | `omitted` for --omit, `orphan` for --orphans drop                                 |

Before the last step, grace takes the reason away from a published page that has only just failed or lost its links.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from crawler import limits
from crawler.audit.content import ContentVerdicts, judge_content
from crawler.audit.grace import Doubts, with_grace
from crawler.audit.graph import LinkGraph, link_graph
from crawler.audit.lastmod import compute_lastmod, differs_from_published
from crawler.audit.link_score import link_scores
from crawler.audit.near_duplicates import near_duplicates
from crawler.audit.responses import Responses, read_responses
from crawler.audit.result import NO_RULE, REACHES, Audit, Columns, Route
from crawler.audit.sections import assign_sections
from crawler.audit.sources import Sources, read_sources
from crawler.audit.suggestions import suggest_links
from crawler.audit.unchanged import unchanged_since_published
from crawler.audit.visitors import reached_by_visitors
from crawler.columns import Codes, Flags, Numbers, column_of, flags_at, ids_of
from crawler.config import Options
from crawler.model import Record
from crawler.model.sources import Orphans, Source, with_orphans
from crawler.model.verdicts import INCLUDED, LOW_VALUE, Reach, Reason, Rule, code_of
from crawler.sitemodel.patterns import left_out_patterns
from crawler.store.crawl import Crawl, CutBy
from crawler.store.published import PublishManifest
from crawler.store.reuse import crawl_key
from crawler.store.site_model import SiteModel
from crawler.store.state import Store
from crawler.text import counted
from crawler.web.scope import Scope, first_match

_BY_CONTENT = [code_of(reason) for reason in (*LOW_VALUE, Reason.DUPLICATE, Reason.SOFT_404)]
_AS_COPIES = [code_of(reason) for reason in (Reason.DUPLICATE, Reason.VARIANT, Reason.PAGINATION)]
_SHUT_OUT_URLS = 10  # fewer failing URLs than this are no sign of a block, even if they are most of a small site


def audit(store: Store, crawl: Crawl, manifest: PublishManifest, options: Options, now: int) -> Audit:
    """`manifest` is that of the published sitemaps. It makes no request."""
    size = store.urls.size
    rules = replace(crawl.rules, include=options.include, exclude=options.exclude)
    scope = Scope(rules)
    responses = read_responses(store, crawl, rules, now)
    sources = read_sources(store, crawl)
    graph = link_graph(store, crawl, responses, sources)
    home = _end_of_redirects(crawl.start, responses)

    content, model = judge_content(store, crawl, responses, graph, home, sources.vouched)
    judged, rule = _with_content_rule(store, content, model, responses, sources, options.keep)
    reason = judged.copy()
    has_opened = manifest.behind_login and crawl.public
    if has_opened or (crawl.rules.logged_in and crawl.public):
        was_listed = sources.listed | (column_of(manifest.placement, np.uint32, size) > 0)
        has_grace = was_listed & ~graph.named & ~graph.observed  # members have lost their links to it too
        has_grace &= not has_opened
        is_hidden = ~has_grace & ~reached_by_visitors(store, crawl, responses, sources)
        reason[is_hidden & (reason == INCLUDED)] = code_of(Reason.PRIVATE)
    related = content.related
    outage = content.mass_copies & differs_from_published(responses, manifest)
    outage &= ~unchanged_since_published(store, crawl, manifest, outage)
    fit = reason == INCLUDED

    unchecked = reason == code_of(Reason.LIMIT)
    unfetched = int(np.count_nonzero(unchecked | (responses.cached & responses.in_scope)))
    unreadable = _unreadable(responses, graph)
    needs_rendering = bool(responses.fetched[home]) and store.pages.facts(home).shell and not options.renders
    blind_spots = list(_blind_spots(crawl, options, needs_rendering))
    gaps = [*_gaps(store, crawl, unfetched, unreadable), *blind_spots]
    doubts = Doubts(
        outage=outage & np.isin(reason, _AS_COPIES),
        unnamed=~graph.named & (not blind_spots and not unchecked.any()),
        observed=graph.observed,
        served=sources.listed & (options.publish_dir is not None or ~sources.named_by(Source.SITEMAP)),
        out_of_time=crawl.cut_by is CutBy.MAX_TIME,
        has_opened=has_opened,
    )
    reason, grace_since = with_grace(reason, responses, doubts, manifest, now)
    reach = _reach(reason, fit, graph, sources, proven=not gaps)
    dates = compute_lastmod(store, crawl, manifest, responses, sources, model, fit & ~outage)

    reason[_matching(store, options.omit, reason == INCLUDED)] = code_of(Reason.OMITTED)
    if options.orphans == "drop" and not gaps:
        reason[(reason == INCLUDED) & (graph.route == Route.NONE)] = code_of(Reason.ORPHAN)
    sections = assign_sections(store, scope.site, options, manifest, reason == INCLUDED)
    left_out = np.isin(reason, _BY_CONTENT)
    left_out &= ~responses.redirects[graph.parent] | responses.fetched  # a redirect chain that never ends is no trap
    patterns = left_out_patterns(store.urls.each, left_out, reason, related, responses.fetched)

    listable = fit & responses.fetched
    score = _link_scores(store, crawl, responses)
    near = near_duplicates(store, listable & crawl.recipe.sketches, responses.content)
    columns = Columns(
        reason=reason,
        reach=reach,
        route=graph.route,
        fetched=responses.fetched,
        has_links=responses.fetched | responses.cached,
        failing=responses.failing & responses.fetched,
        noindex=responses.noindex & responses.fetched,
        indexable=responses.reason == INCLUDED,
        listable=listable,
        grace_since=np.where(reason == INCLUDED, grace_since, 0).astype(np.uint32),
        listed=sources.listed,
        sources=sources.bits,
        depth=graph.depth,
        parent=graph.parent,
        inlinks=graph.inlinks,
        nofollow_inlinks=graph.nofollow_inlinks,
        noindex_inlinks=graph.noindex_inlinks,
        has_outlinks=graph.has_outlinks,
        redirects=responses.redirects,
        redirect_target=responses.redirect_target,
        canonical=responses.canonical,
        duplicate_of=np.where(reason == code_of(Reason.DUPLICATE), related, 0).astype(np.uint32),
        content=np.where(listable & responses.is_html, responses.content, 0).astype(np.uint64),
        near_duplicate_of=near.of,
        similarity=near.similarity,
        link_score=score,
        rule=np.where((reason == judged) & (grace_since == 0), rule, NO_RULE).astype(np.uint8),
        page_type=_narrowed(column_of(model.types, np.uint32, size)),
        family=_narrowed(column_of(model.family, np.uint32, size)),
        pattern=patterns.column,
        section=sections.column,
        lastmod=dates.lastmod,
        changed=dates.changed,
        lastmod_untrue=dates.untrue,
        dated_content=dates.dated_version,
        sitemap_lastmod=sources.sitemap_lastmod,
    )
    return Audit(
        crawl=crawl,
        options=options,
        now=now,
        rules=rules,
        scope=scope,
        columns=columns,
        sections=sections.names,
        section_paths=sections.paths,
        top_folder=sections.top_folder,
        home=home,
        gaps=gaps,
        unreadable=unreadable,
        unfetched=unfetched,
        left_out=patterns.left_out,
        model=replace(model, types=b"", family=b"", rules=b""),  # the columns have those
        churn=dates.churn,
        suggestions=suggest_links(store, listable, graph, score),
    )


def _narrowed(column: Numbers) -> Numbers:
    """Most sites have under 256 types and families, and a byte for each URL then saves 3 MB in a million."""
    return column.astype(np.min_scalar_type(column.max(initial=0)))


def _end_of_redirects(url_id: int, responses: Responses) -> int:
    for _ in range(limits.HOPS):
        url_id = int(responses.redirect_target[url_id]) or url_id
    return url_id


def _matching(store: Store, patterns: Sequence[str], among: Flags) -> Flags:
    compiled = [re.compile(pattern) for pattern in patterns]
    urls = store.urls.all() if patterns else ()
    return flags_at((url_id for url_id, url in urls if among[url_id] and first_match(compiled, url)), len(among))


class _LinkScores(Record, frozen=True):
    scores: Codes


def _link_scores(store: Store, crawl: Crawl, responses: Responses) -> Codes:
    def score() -> _LinkScores:
        return _LinkScores(link_scores(store, responses))

    return store.reusable.columns("link scores", crawl_key(crawl), _LinkScores, score).scores


def _with_content_rule(
    store: Store,
    content: ContentVerdicts,
    model: SiteModel,
    responses: Responses,
    sources: Sources,
    keep: Sequence[str],
) -> tuple[Codes, Codes]:
    """The reasons, and the rules that gave them.

    What the owner names stays. A soft 404 in the site's sitemap is a fault of that sitemap, so it needs --keep.
    """
    judged = content.reasons.copy()
    rules = column_of(model.rules, np.uint8, len(judged))
    has_response = responses.reason == INCLUDED
    is_sampled_out = (responses.reason == code_of(Reason.TRAP)) & (judged != INCLUDED)
    is_vouched = has_response & sources.vouched & ~np.isin(judged, [INCLUDED, code_of(Reason.SOFT_404)])
    judged[is_vouched], rules[is_vouched] = INCLUDED, Rule.VOUCHED.code
    is_kept = _matching(store, keep, has_response & (judged != INCLUDED))
    judged[is_kept], rules[is_kept] = INCLUDED, Rule.KEEP.code
    is_judged = has_response | is_sampled_out
    rules[~is_judged | (not model.rules)] = NO_RULE
    return np.where(is_judged, judged, responses.reason), rules


def _unreadable(responses: Responses, graph: LinkGraph) -> list[int]:
    """The linked URLs whose own links are unknown. A few steady 403s are a fact about the site, but not a majority."""
    linked = responses.fetched & (graph.depth >= 0)
    failing = linked & responses.failing
    is_shut_out = failing.sum() * 2 > linked.sum() and failing.sum() >= _SHUT_OUT_URLS
    unreadable: list[int] = ids_of(failing if is_shut_out else linked & responses.links_unknown).tolist()
    return unreadable


def _gaps(store: Store, crawl: Crawl, unfetched: int, unreadable: list[int]) -> Iterator[str]:
    if unfetched and crawl.cut_by is not CutBy.ONLY_LISTED:
        yield f"{crawl.cut_by or 'a limit'} left {counted(unfetched, 'URL')} unfetched"
    if old_urls := sum(move.cut for move in store.listed.moves()):
        yield f"--max-time left {counted(old_urls, 'URL')} of the old site unchecked"
    if unreadable:
        example = min(store.urls.texts(unreadable[:1000]))
        yield (
            f"the linked URL {example} was unavailable"
            if len(unreadable) == 1
            else f"{len(unreadable):,} linked URLs were unavailable, such as {example}"
        )


def _blind_spots(crawl: Crawl, options: Options, needs_rendering: bool) -> Iterator[str]:
    """Reasons why this crawl may have missed links. While any holds, no page is dropped as unlinked."""
    if options.only_listed:
        yield "--only-listed follows no links"
    if crawl.listing and crawl.listing.unfetched:
        yield "an existing sitemap could not be fetched"
    for root in crawl.hosts_down:
        yield f"{root} was down"
    if needs_rendering:
        yield "the start page needs --render"


def _reach(reason: Codes, fit: Flags, graph: LinkGraph, sources: Sources, proven: bool) -> Codes:
    """No path of links leads to an orphan, though a source names it or we published it."""
    ours_alone = ~graph.named & ((reason == INCLUDED) | (sources.listed & (reason == code_of(Reason.UNLINKED))))
    has_source = sources.named_by(*with_orphans(Orphans.ALL))
    has_source |= fit & sources.named_by(*with_orphans(Orphans.INDEXABLE))
    is_orphan = (has_source | ours_alone) & (graph.route < Route.POINTED_TO)
    reach = np.full(len(reason), REACHES.index(Reach.INDIRECT), np.uint8)
    reach[is_orphan] = REACHES.index(Reach.ORPHAN if proven else Reach.UNPROVEN)
    reach[graph.route == Route.LINKED] = REACHES.index(Reach.LINKED)
    return reach
