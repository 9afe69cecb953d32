"""Pages that repeat others: those of a trap, and the spellings of one address.

The crawl stops a trap wherever it happens to be at the time. What is decided here depends only on the site.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from crawler.audit.evidence import AuditContext
from crawler.findings import FindingCode
from crawler.model.pages import Fingerprints
from crawler.model.results import Finding
from crawler.model.states import UrlState
from crawler.model.verdicts import Reason
from crawler.web.traps import family_of, without_tokens
from crawler.web.urls import address_of


class _Member(NamedTuple):
    length: int  # first, so that members sort shortest first
    url: str
    number: int
    prints: Fingerprints


def _groups(members: Iterable[tuple[object, _Member]]) -> list[list[_Member]]:
    groups: dict[object, list[_Member]] = defaultdict(list)
    for key, member in members:
        groups[key].append(member)
    return [sorted(group, key=lambda member: member[:2]) for group in groups.values()]


def mark_traps(evidence: AuditContext) -> list[Finding]:
    """Keep a trap's repeating pages out, unless a sitemap, a seed or a page outside the trap vouches for them."""
    states, reasons = evidence.states, evidence.verdicts.reason
    if UrlState.TRAP not in states and UrlState.MULTIPLIED not in states:
        return []
    held = [number for number, reason in enumerate(reasons) if reason is Reason.TRAP]
    stopped = Counter(map(family_of, evidence.store.urls.texts(held)))
    deeper = {
        evidence.facts(number).prints.soft404_hash
        for number, state in enumerate(states)
        if state == UrlState.MULTIPLIED
    }
    trap_of: dict[int, int] = {}  # a family, or the likeness of a path that multiplies
    members: list[_Member] = []
    for number, url, facts in evidence.answers():
        if facts.prints.soft404_hash in deeper:
            trap_of[number] = facts.prints.soft404_hash
        if states[number] != UrlState.MULTIPLIED:
            if (family := family_of(url)) not in stopped:
                continue
            trap_of[number] = family
        members.append(_Member(len(url), url, number, facts.prints))

    repeating = {member.number for member in members if states[member.number] == UrlState.MULTIPLIED}
    for group in _groups(
        ((trap_of[each.number], each.prints.template_hash), each) for each in members if each.prints.template_hash
    ):
        repeating.update(member.number for member in group if len(group) > 1)
    trapped = repeating - _linked_from_outside(evidence, repeating, trap_of)
    for group in _groups(((without_tokens(each.url), each.prints.body), each) for each in members if each.prints.body):
        trapped.update(member.number for member in group[1:])
    wanted = {evidence.crawl.start, *evidence.crawl.seeds}
    for number in trapped - wanted:
        if reasons[number] is None and not evidence.verdicts.listed_in[number]:
            reasons[number] = Reason.TRAP

    findings = []
    for group in _groups((trap_of[each.number], each) for each in members):
        if any(states[member.number] >= UrlState.BARREN for member in group):
            unfetched = stopped[trap_of[group[0].number]]
            message = f"{len(group):,} URLs like it repeat one another, such as {group[-1].url[:300]}"
            message += f"; {unfetched:,} more were not fetched" if unfetched else ""
            findings.append(Finding.of(FindingCode.TRAP, group[0].url, message))
    return findings


def _linked_from_outside(evidence: AuditContext, candidates: set[int], trap_of: dict[int, int]) -> set[int]:
    vouched = set()
    sources = [number for number, state in enumerate(evidence.states) if state >= UrlState.CACHED]
    for source, links in evidence.store.pages.links_of(sources):
        for target in candidates.intersection(links.follow):
            if trap_of.get(source) != trap_of[target]:
                vouched.add(target)
    return vouched


def mark_duplicates(evidence: AuditContext) -> None:
    """Of the spellings of one address with the same body, the shortest is listed."""
    verdicts = evidence.verdicts
    for ids in evidence.alike.values():
        clean = [number for number in ids if verdicts.reason[number] is None]
        stored = evidence.store.pages.stored(clean)
        members = [_Member(len(url), url, number, page.facts.prints) for number, url, page in stored if page]
        for listed, *others in _groups(((address_of(each.url), each.prints.body), each) for each in members):
            for member in others:
                verdicts.reason[member.number], verdicts.twins[member.number] = Reason.DUPLICATE, listed.number
