"""summary.json, which is also what the Python API returns."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct

from crawler.audit.verdicts import Verdicts
from crawler.findings import FindingCode
from crawler.model.results import Exit
from crawler.model.verdicts import Reach, Reason
from crawler.store.state import Store

Standing = tuple[bool, Reach | None, Reason | None]  # listed, reach, reason
_FAULTS = {
    Reason.REDIRECT: "redirect",
    Reason.GONE: "broken",
    Reason.UNAVAILABLE: "broken",
    Reason.SOFT_404: "broken",
    Reason.NOINDEX: "noindex",
    Reason.CANONICALISED: "canonicalised",
    Reason.BLOCKED: "blocked",
}
_DEEPEST = 100  # deeper pages are counted with these
_UNHEALTHY = (Reason.REDIRECT, Reason.GONE, Reason.UNAVAILABLE, Reason.SOFT_404, Reason.TRAP, Reason.DUPLICATE)


class Comparison(Struct):
    """The existing sitemaps against the link graph, for one file, one section or the whole site."""

    name: str
    urls: int = 0
    included: int = 0
    unhealthy: int = 0  # redirecting, broken, repeated or orphaned
    unlisted: int = 0
    indirect: int = 0
    listed: int = 0  # the sum of the rest
    ok: int = 0
    orphans: int = 0
    unproven: int = 0
    redirect: int = 0
    broken: int = 0
    noindex: int = 0
    canonicalised: int = 0
    blocked: int = 0
    other: int = 0

    @classmethod
    def of(cls, name: str, counts: Mapping[Standing, int]) -> "Comparison":
        totals = Counter[str]()
        for (listed, reach, reason), count in counts.items():
            columns = ["urls", "listed"] if listed else ["urls"]
            if reason is None:
                columns += ["included"] if listed else ["included", "unlisted"]
                columns += ["indirect"] if reach is Reach.INDIRECT else []
            if reason in _UNHEALTHY or reach is Reach.ORPHAN:
                columns.append("unhealthy")
            if listed and reason is not None and reason is not Reason.ORPHAN:
                columns.append(_FAULTS.get(reason, "other"))
            elif listed:
                columns.append("orphans" if reach is Reach.ORPHAN else "unproven" if reach is Reach.UNPROVEN else "ok")
            totals.update(dict.fromkeys(columns, count))
        return cls(name, **totals)


class Change(Struct, frozen=True):
    first: bool  # there was no earlier set to compare with
    added: int
    changed: int
    removed: int
    new_findings: int
    fixed_findings: int


class Summary(Struct, kw_only=True):
    site: str
    crawled: str
    complete: bool
    gaps: list[str]  # why it is not
    diagnosis: str | None  # why it came back nearly empty
    urls: int = 0
    fetched: int
    included: int
    in_grace: int  # included, though failing or unchecked
    excluded: dict[Reason, int] = {}
    statuses: dict[str, int] = {}
    depths: dict[int, int] = {}
    orphans: int
    orphans_checked: bool
    findings: dict[FindingCode, int]
    comparison: Comparison | None = None
    sitemaps: list[Comparison] = []
    sections: list[Comparison] = []
    change: Change
    published: bool
    refusal: str | None  # of the collapse guard
    failed_on: list[FindingCode]
    files: dict[str, int]  # URLs in each file of the new set
    robots_lines: list[str]
    publish_dir: str
    report_dir: str
    # What happens after publishing is known only to the caller, since the report is written before.
    announced: int = 0
    warnings: list[str] = []
    after_publish_failed: bool = False

    @property
    def exit_code(self) -> Exit:
        if self.refusal:
            return Exit.REFUSED
        if self.failed_on:
            return Exit.FINDINGS
        return Exit.AFTER_PUBLISH if self.after_publish_failed else Exit.DONE


def add_counts(summary: Summary, store: Store, verdicts: Verdicts, ids: Sequence[int]) -> None:
    def standings(ids: Collection[int]) -> Iterable[Standing]:
        columns = (map(values.__getitem__, ids) for values in (verdicts.reach, verdicts.reason))
        return zip(map(bool, map(verdicts.listed_in.__getitem__, ids)), *columns)

    by_section: dict[str, Counter[Standing]] = {}
    whole, excluded = Counter[Standing](), Counter[Reason]()
    for (section, standing), count in Counter(zip(map(verdicts.section.__getitem__, ids), standings(ids))).items():
        by_section.setdefault(verdicts.sections[section], Counter())[standing] = count
        whole[standing] += count
        if reason := standing[2]:
            excluded[reason] += count
    summary.urls, summary.comparison = len(ids), Comparison.of(summary.site, whole)
    summary.excluded = dict(sorted(excluded.items(), key=lambda pair: (-pair[1], pair[0])))
    sections = (Comparison.of(name, counts) for name, counts in by_section.items())
    summary.sections = sorted(sections, key=lambda each: (-each.urls, each.name))
    summary.sitemaps = [Comparison.of(file.source, Counter(standings(set(file.ids)))) for file in store.listed.files()]
    for clicks, count in sorted(Counter(verdicts.depth).items()):
        if clicks >= 0:
            summary.depths[min(clicks, _DEEPEST)] = summary.depths.get(min(clicks, _DEEPEST), 0) + count
