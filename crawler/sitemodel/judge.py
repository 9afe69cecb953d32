"""From a crawled site to a verdict on each of its URLs. A page keeps the first reason that it gets.

1. The rules for single pages leave out soft 404s, empty pages, and pages for logging in, paying and settings.
2. The pages of an endless space of plain paths go.
3. Each family gets its verdict. A member of a view stays only if it is an article in its own right, or the way in.
4. Of the pages that are the same throughout, one stays.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crawler.columns import Codes, Flags, Numbers, ids_of
from crawler.model.verdicts import INCLUDED, Reason, Rule, UrlFamily, code_of
from crawler.sitemodel.census import take_census
from crawler.sitemodel.copies import copies_by_template, find_copies
from crawler.sitemodel.evidence import PLAIN, Holders, Inlinks, Learned, Member, Reader, find_inlinks
from crawler.sitemodel.families import MANY, Family, Kind, find_families
from crawler.sitemodel.frame import Frame, learn_frames
from crawler.sitemodel.page_rules import left_out_alone
from crawler.sitemodel.page_types import PageTypes, TypeNames, learn_types
from crawler.sitemodel.site import CrawledSite, Page
from crawler.sitemodel.traps import Trap, find_traps
from crawler.sitemodel.verdicts import Sample, Verdict, decide, stock_key
from crawler.web.blocks import COMMON, SENTENCE, SUBSTANTIAL, letters_in

_SAMPLE = 100  # members. If 60% of a family meet a rule, most of the sample do in 97 cases of 100
_OWN_ARTICLE = 2 * SUBSTANTIAL  # own letters, with which a page is listed although its family is a view
_AT_ONCE = 5_000  # members whose sentences are counted in one reading of the site
_NEVER_ARTICLES = (Rule.SEARCH, Rule.REVISION)  # their text is the site's, cut up or outdated


class Judgement(NamedTuple):
    types: PageTypes
    frames: list[Frame]  # by type
    families: list[UrlFamily]
    family: Numbers  # for each URL id, its position in `families` plus one, or 0
    reasons: Codes
    rules: Codes  # positions in `RULES`
    related: Numbers  # the page that it is a copy or a view of
    mass_copies: Flags  # many other URLs give this page too


def judge_site(site: CrawledSite, earlier: TypeNames) -> Judgement:
    census = take_census(site)
    types = learn_types(site, census, earlier)
    frames = learn_frames(site, census, types)
    menu = frozenset(target for frame in frames for target in frame.links)
    return _Judge(Learned(site, census, types, frames, menu, find_families(site, census, types))).run()


def _least_letters(verdict: Verdict) -> int:
    """Of its own, that list a member which its family's verdict leaves out."""
    return _OWN_ARTICLE if verdict.reason else SENTENCE


class _Judge:
    def __init__(self, learned: Learned) -> None:
        self._learned = learned
        self._facts = learned.site.facts
        self._reader = Reader(learned)
        self._pages = learned.census.pages & self._facts.indexable
        self._reasons = np.zeros(len(self._pages), np.uint8)
        self._rules = np.zeros(len(self._pages), np.uint8)
        self._related = np.zeros(len(self._pages), np.uint32)

    def run(self) -> Judgement:
        learned, facts = self._learned, self._facts
        column = learned.families.column
        for url_id, rule, reason in left_out_alone(learned, self._pages):
            self._decide(url_id, rule, reason)
        self._decide(facts.start, Rule.START, None)
        fit = self._pages & (self._reasons == INCLUDED)

        traps = list(find_traps(learned, fit))
        suspects = column > 0
        for trap in traps:
            suspects[trap.empty] = suspects[trap.subcategories] = True
        suspects[facts.start] = False
        is_plain = fit & ~suspects
        inlinks = find_inlinks(learned, is_plain, suspects)
        is_way_in = inlinks.from_outside | (inlinks.from_base & is_plain[learned.families.bases]) | is_plain
        is_way_in &= learned.census.names != learned.census.names[facts.parent]  # a filter has its listing's title
        for trap in traps:
            self._decide(trap.empty[~is_way_in[trap.empty]], Rule.TRAP, Reason.TRAP)
            self._decide(trap.held, Rule.TRAP, Reason.TRAP)
        verdicts = self._judge_families(fit, inlinks)
        mass_copies = self._judge_copies(fit)
        self._decide(facts.start, Rule.START, None)
        families, family = self._describe(verdicts, traps)
        return Judgement(
            learned.types, learned.frames, families, family, self._reasons, self._rules, self._related, mass_copies
        )

    def _decide(self, ids: int | Numbers, rule: Rule, reason: Reason | None) -> None:
        self._rules[ids] = rule.code
        self._reasons[ids] = code_of(reason)

    # Families

    def _members(self, family: Family, ids: list[int]) -> list[Member]:
        return [Member(self._reader, family, page) for page in self._learned.site.pages(ids)]

    def _holders(self, members: list[Member], fit: Flags) -> Holders:
        pages = (page for member in members for page in (member.page, member.base) if page)
        return Holders(self._learned, fit, pages)

    def _judge_families(self, fit: Flags, inlinks: Inlinks) -> dict[Family, Verdict]:
        learned = self._learned
        samples = []
        for family in learned.families.all:
            chosen = learned.census.sample_of(family.ids[fit[family.ids]], _SAMPLE)
            samples.append(Sample(learned, family, self._members(family, chosen), inlinks))
        verdicts = decide(samples, self._holders([member for each in samples for member in each.members], fit))
        doubtful = []
        for sample in samples:
            doubtful += [(sample, url_id) for url_id in self._apply(sample, verdicts[sample.family], fit)]
        listed = {PLAIN, *(family.number for family, verdict in verdicts.items() if not verdict.reason)}
        for start in range(0, len(doubtful), _AT_ONCE):
            part = doubtful[start : start + _AT_ONCE]
            members = [self._members(sample.family, [url_id])[0] for sample, url_id in part]
            holders = self._holders(members, fit)
            for (sample, _), member in zip(part, members):
                least = _least_letters(verdicts[sample.family])
                if member.own_letters(holders, listed - {sample.family.number}) >= least:
                    self._decide(member.url_id, Rule.OWN_CONTENT, None)
        self._mark_endless(inlinks)
        return verdicts

    def _mark_endless(self, inlinks: Inlinks) -> None:
        """An unfetched URL is a trap if only views lead to it: its own family, or a base that is left out."""
        bases = self._learned.families.bases
        is_canonicalised = (self._learned.families.column > 0) & ~self._facts.indexable & ~self._facts.noindex
        has_view_as_base = inlinks.from_base & ((self._reasons != INCLUDED) | is_canonicalised)[bases]
        is_beyond = (inlinks.from_own_family & ~inlinks.from_base) | has_view_as_base
        self._decide(ids_of(self._facts.held & is_beyond & ~inlinks.from_outside), Rule.TRAP, Reason.TRAP)

    def _apply(self, sample: Sample, verdict: Verdict, fit: Flags) -> Iterator[int]:
        """Give a family's URLs its verdict. Yields those that it leaves out, and that may have content of their own."""
        facts, family, inlinks = self._facts, sample.family, sample.inlinks
        ids = family.ids[self._reasons[family.ids] == INCLUDED]
        held, pages = ids[facts.held[ids]], ids[fit[ids]]
        self._related[ids] = self._learned.families.bases[ids]
        self._decide(held, verdict.rule, verdict.reason or Reason.VARIANT)
        self._decide(pages, verdict.rule, verdict.reason)
        if sample.is_endless and family.kind is Kind.QUERY and verdict.reason in (None, Reason.VARIANT):
            is_linked = inlinks.from_listed(pages) | ((inlinks.from_others[pages] > 0) & (not verdict.reason))
            self._decide(pages[~is_linked], Rule.TRAP, Reason.TRAP)
        entrances = pages[inlinks.from_outside[pages] & (self._related[pages] == 0)]
        if len(entrances) < COMMON and verdict.rule in (Rule.NOTHING_NEW, Rule.PAGINATION, Rule.TRAP):
            self._decide(entrances, Rule.WAY_IN, None)

        is_settled = verdict.rule is Rule.PLAIN_PATH or not (verdict.reason or sample.stock_answers or family.is_paging)
        for page in self._learned.site.pages(pages[self._reasons[pages] != INCLUDED] if is_settled else pages):
            if self._reasons[page.url_id] != INCLUDED:
                if verdict.rule not in _NEVER_ARTICLES and self._may_be_article(family, verdict, page):
                    yield page.url_id
            elif self._is_base_again(family, page):
                self._decide(page.url_id, Rule.COPY, Reason.DUPLICATE)
            elif verdict.rule is Rule.OWN_CONTENT and stock_key(page) in sample.stock_answers:
                self._decide(page.url_id, Rule.STOCK_ANSWER, Reason.VARIANT)
        self._keep_language_versions(pages[self._reasons[pages] != INCLUDED])

    def _may_be_article(self, family: Family, verdict: Verdict, page: Page) -> bool:
        if letters_in(self._learned.sentences(page)) < _least_letters(verdict):
            return False
        member = Member(self._reader, family, page)
        return not member.is_teasers and not (verdict.rule is Rule.PAGINATION and len(member.new_items) >= COMMON)

    def _is_base_again(self, family: Family, page: Page) -> bool:
        base, names = self._related[page.url_id], self._learned.census.names
        is_alike = base and names[base] == names[page.url_id] and self._pages[base] and family.is_paging
        return bool(is_alike) and Member(self._reader, family, page).is_base_again

    def _keep_language_versions(self, ids: Numbers) -> None:
        site = self._learned.site
        for url_id, url in site.urls(ids[self._related[ids] > 0]):
            if "?" in url and {url, site.url(int(self._related[url_id]))} <= site.language_versions(url_id):
                self._decide(url_id, Rule.LANGUAGE_VERSION, None)

    # Copies

    def _judge_copies(self, fit: Flags) -> Flags:
        """A view that is the very same as a listed page is called a copy, which says more."""
        mass_copies = np.zeros(len(fit), np.bool_)
        unrelated = []
        for same in self._learned.census.copies:
            ids = np.array(same, np.uint32)[fit[same]]
            mass_copies[ids] = len(ids) >= MANY
            listed = ids[(self._reasons[ids] == INCLUDED) | self._facts.vouched[ids]].tolist()
            views = ids[np.isin(self._reasons[ids], [code_of(Reason.VARIANT), code_of(Reason.PAGINATION)])]
            originals = find_copies(self._learned.site, listed)
            for url_id in views.tolist() if listed else ():
                originals.setdefault(url_id, next(iter(originals.values())))
            for url_id, original in originals.items():
                if url_id != original:
                    self._decide(url_id, Rule.COPY, Reason.DUPLICATE)
                    self._related[url_id] = original
            if len(survivors := set(originals.values())) > 1:
                unrelated.append(survivors)
        for url_id, original in copies_by_template(self._learned.site, unrelated):
            self._decide(url_id, Rule.COPY, Reason.DUPLICATE)
            self._related[url_id] = original
        return mass_copies

    # For the tables

    def _describe(self, verdicts: dict[Family, Verdict], traps: list[Trap]) -> tuple[list[UrlFamily], Numbers]:
        groups = [
            (family.name, family.ids, verdict)
            for family, verdict in verdicts.items()
            if verdict.rule is not Rule.PLAIN_PATH
        ]
        for trap in traps:
            ids = np.concatenate([trap.empty, trap.held])
            evidence = f"{len(trap.empty)} fetched URLs show nothing of their own, and lead to more of the kind"
            groups.append(
                (trap.shape, ids[self._rules[ids] == Rule.TRAP.code], Verdict(Rule.TRAP, Reason.TRAP, evidence))
            )
        column = np.zeros(len(self._pages), np.uint32)
        rows = []
        for name, ids, verdict in sorted((group for group in groups if len(group[1])), key=lambda group: group[0]):
            unfetched = int(self._facts.held[ids].sum())
            shown = ids[self._facts.fetched[ids]] if unfetched < len(ids) else ids
            example = min(
                (url for _, url in self._learned.site.urls(shown)), key=lambda url: (len(url), url), default=""
            )
            rows.append(
                UrlFamily(name, "view" if verdict.reason else "content", verdict.rule, verdict.evidence,
                          len(ids) - unfetched, unfetched, example)
            )  # fmt: skip
            column[ids] = len(rows)
        return rows, column
