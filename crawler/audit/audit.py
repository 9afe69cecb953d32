"""The audit's steps, in order."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from crawler.audit import repeats
from crawler.audit.checks import Checks
from crawler.audit.diagnosis import diagnose
from crawler.audit.evidence import AuditContext
from crawler.audit.extensions import Extensions
from crawler.audit.gate import without_ignored
from crawler.audit.graph import LINKED, POINTED_TO, Graph
from crawler.audit.lastmod import Dating
from crawler.audit.redirects import RedirectChains, check_move
from crawler.audit.result import REACHES, REASONS, Audit, Columns, Flags, Numbers
from crawler.audit.sections import Sections
from crawler.config import Options
from crawler.findings import FindingCode
from crawler.model.results import Finding, Source
from crawler.model.states import UrlState
from crawler.model.verdicts import Reach, Reason
from crawler.store.crawl import Crawl
from crawler.store.published import PublishManifest
from crawler.store.state import Store
from crawler.web import dates


class Auditor:
    """The findings go to the store; the rest is here."""

    def __init__(self, store: Store, crawl: Crawl, manifest: PublishManifest, options: Options, now: int) -> None:
        self.evidence = evidence = AuditContext(store, crawl, manifest, options, now)
        self.verdicts = evidence.verdicts
        traps = repeats.mark_traps(evidence)
        repeats.mark_duplicates(evidence)
        graph = Graph(evidence)
        self.gaps = list(self._gaps())
        self._decide_reach(graph)
        self.dating = Dating(evidence, manifest)
        extensions = Extensions(evidence)
        findings = chain(
            evidence.listing.findings,
            traps,
            Checks(evidence, graph),
            extensions.settle(),
            self._date_findings(),
            self._move_findings(),
        )
        self.findings = store.findings.replace(without_ignored(findings, options.ignore_finding))
        self.extended = extensions.extended
        self.diagnosis = diagnose(evidence)
        self._graph = graph
        self.sections = Sections(evidence, manifest)

    def result(self) -> Audit:
        evidence, verdicts, graph = self.evidence, self.verdicts, self._graph

        def marked(ids: Iterable[int]) -> Flags:
            flags = np.zeros(verdicts.size, np.bool_)
            flags[list(ids)] = True
            return flags

        def spread(values: dict[int, int]) -> Numbers:
            column = np.zeros(verdicts.size, np.uint32)
            column[list(values)] = list(values.values())
            return column

        reason = np.array([REASONS.index(each) for each in verdicts.reason], np.uint8)
        grace = np.array(evidence.missed)
        indexable = np.isin(reason, [REASONS.index(each) for each in (None, Reason.OMITTED, Reason.ORPHAN)])
        columns = Columns(
            reason=reason,
            reach=np.array([REACHES.index(each) for each in verdicts.reach], np.uint8),
            route=np.array(graph.reached),
            fetched=np.array(verdicts.fetched) > 0,
            has_links=np.frombuffer(evidence.states, np.uint8) >= UrlState.CACHED,
            failing=marked(each for each, _, page in evidence.answers() if verdicts.fetched[each] and page.failing),
            noindex=np.array(verdicts.fetched) == 2,
            indexable=indexable & (grace == 0),
            grace_since=grace,
            listed=np.array(verdicts.listed_in) > 0,
            vouched=marked(each for file in evidence.store.listed.files() if not file.ours for each in file.ids),
            seed=marked(evidence.crawl.seeds),
            depth=np.array(verdicts.depth),
            parent=np.array(verdicts.parent),
            inlinks=np.array(verdicts.inlinks),
            nofollow_inlinks=np.array(graph.nofollow_inlinks),
            noindex_inlinks=np.array(graph.noindex_inlinks),
            has_outlinks=np.array(graph.leads_on) > 0,
            redirects=np.array(evidence.redirects) > 0,
            redirect_target=np.array(evidence.hop),
            canonical=spread(evidence.canonical),
            duplicate_of=spread(verdicts.twins),
            content=np.where(
                marked(each for ids in evidence.alike.values() for each in ids), evidence.content, 0
            ).astype(np.uint64),
            section=np.array(verdicts.section),
            lastmod=np.array(verdicts.lastmod),
            changed=marked(self.dating.announced),
            lastmod_untrue=marked(self.dating.untrue),
            dated_content=np.array(self.dating.content),
            sitemap_lastmod=np.array(evidence.claimed),
        )
        return Audit(
            crawl=evidence.crawl,
            options=evidence.options,
            now=evidence.now,
            rules=evidence.rules,
            scope=evidence.scope,
            columns=columns,
            sections=verdicts.sections,
            section_paths=self.sections.paths,
            home=RedirectChains(evidence.store, verdicts).of(evidence.crawl.start).end or evidence.crawl.start,
            gaps=self.gaps,
            unreadable=[number for number in evidence.unknown if verdicts.depth[number] >= 0],
            unfetched=evidence.cut,
            left_out=[],
            churn=len(self.dating.changed) if self.dating.churn else 0,
        )

    def _gaps(self) -> Iterator[str]:
        """Why the crawl is incomplete, if it is."""
        evidence = self.evidence
        if evidence.cut:
            yield f"{evidence.crawl.cut_by or 'a limit'} left {evidence.cut:,} URLs unfetched"
        elif evidence.options.only_listed:
            yield "--only-listed follows no links"
        if evidence.listing.unfetched:
            yield "an existing sitemap could not be fetched"
        if silent := [number for number in evidence.unknown if self.verdicts.depth[number] >= 0]:
            yield f"{len(silent):,} linked URLs were unavailable, such as {evidence.store.urls.text(silent[0])}"
        home = RedirectChains(evidence.store, self.verdicts).of(evidence.crawl.start).end
        if home and evidence.facts(home).shell and not evidence.options.renders:
            yield "the start page needs --render"

    def _decide_reach(self, graph: Graph) -> None:
        verdicts = self.verdicts
        unreached = Reach.UNPROVEN if self.gaps else Reach.ORPHAN
        drops = self.evidence.options.orphans == "drop" and not self.gaps
        for number, reached in enumerate(graph.reached):
            if reached == LINKED:
                verdicts.reach[number] = Reach.LINKED
            else:
                is_orphan = reached != POINTED_TO and verdicts.listed_in[number]
                verdicts.reach[number] = unreached if is_orphan else Reach.INDIRECT
                if drops and not reached and verdicts.reason[number] is None:
                    verdicts.reason[number], self.evidence.missed[number] = Reason.ORPHAN, 0

    def _date_findings(self) -> Iterator[Finding]:
        evidence, dating = self.evidence, self.dating
        for number in dating.untrue:
            message = f"its lastmod moved to {dates.w3c(evidence.claimed[number])}, but its content is the same"
            sitemap = Source(evidence.sitemaps[self.verdicts.listed_in[number]])
            yield Finding.of(FindingCode.LASTMOD_UNTRUE, evidence.store.urls.text(number), message, (sitemap,))
        if dating.churn:
            message = f"{len(dating.changed):,} of {dating.compared:,} pages changed in one run; see --ignore-selector"
            yield Finding.of(FindingCode.LASTMOD_CHURN, evidence.scope.site.roots[0], message)

    def _move_findings(self) -> Iterator[Finding]:
        rules = self.evidence.rules
        homes = {*rules.site.roots, *rules.start}
        for trail in RedirectChains(self.evidence.store, self.verdicts).moves():
            yield from check_move(trail, homes)
