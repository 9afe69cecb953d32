"""Jobs on a stored crawl. None of them makes a request."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from crawler.config import Options, spelt, taken_by
from crawler.errors import JobError, UsageError
from crawler.model.progress import Progress
from crawler.model.verdicts import Reason
from crawler.publish import swap
from crawler.store.arrays import unpacked
from crawler.store.crawl import Crawl
from crawler.store.state import Store, open_store

if TYPE_CHECKING:
    from crawler.report.summary import Summary


class Removal(Struct, frozen=True):
    url: str
    reason: Reason


class Mention(Struct, frozen=True):
    code: str
    url: str


class Diff(Struct, frozen=True):
    published: bool  # False if the run was refused, or has been rolled back
    added: list[str]
    changed: list[str]
    removed: list[Removal]
    new_findings: list[Mention]
    fixed_findings: list[Mention]


def crawled(store: Store) -> Crawl:
    crawl = store.crawl.get()
    if not crawl or not crawl.ended:
        raise JobError(f"the last crawl into {store.out} did not finish. Run it again, and it goes on")
    return crawl


def build(changes: dict[str, Any], progress: Callable[[Progress], None]) -> "Summary":
    from crawler.stages.publishing import audit_and_publish

    if unfit := [name for name in changes if name not in taken_by("build")]:
        raise UsageError(f"--{spelt(unfit[0])} needs a new crawl")
    with open_store(Options(**changes).out) as store:
        crawl = crawled(store)
        options = replace(Options(**crawl.options), **changes)
        for name in ("images", "videos", "news"):
            if getattr(options, name) and not getattr(crawl.recipe, name):
                raise UsageError(f"the stored crawl did not collect {name}. Crawl again with --{name}")
        swap.recover(store)
        return audit_and_publish(store, crawl, options, progress)


def diff(store: Store) -> Diff:
    if not (changes := store.changes.get()):
        raise JobError(f"no run into {store.out} has finished yet")
    added, changed, removed = (
        store.urls.texts(unpacked("I", ids)) for ids in (changes.added, changes.changed, changes.removed)
    )
    new, fixed = ([Mention(*row) for row in rows] for rows in (store.findings.new(), store.findings.fixed()))
    removals = [Removal(*pair) for pair in sorted(zip(removed, changes.reasons))]
    return Diff(changes.published, sorted(added), sorted(changed), removals, new, fixed)
