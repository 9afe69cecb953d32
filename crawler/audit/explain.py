"""Why one URL is in the set or out of it."""

import re

from msgspec import Struct
from msgspec.structs import astuple

from crawler.audit.checks import answer_of, why
from crawler.audit.inlinks import Inlinks
from crawler.audit.redirects import RedirectChains
from crawler.audit.verdicts import UNFETCHED, Verdicts
from crawler.errors import JobError, UsageError
from crawler.model.results import Finding, Page, Source
from crawler.model.verdicts import Reason
from crawler.store.state import Store
from crawler.web.scope import Scope, first_match
from crawler.web.urls import Normaliser


class Step(Struct, frozen=True):
    url: str
    status: int | None


class Explanation(Page, frozen=True):
    rule: str
    path: list[str]
    redirects: list[Step]
    linked_from: tuple[Source, ...]
    listed_in: list[str]
    findings: list[Finding]


def explain(store: Store, typed: str) -> Explanation:
    """`typed` is a URL in any spelling, or a path."""
    packed, crawl = store.verdicts.get(), store.crawl.get()
    if not packed or not crawl:
        raise JobError(f"the first crawl into {store.out} has not finished. Run it again, and it goes on")
    verdicts, scope = Verdicts.unpacked(packed), Scope(packed.rules)
    href = typed if typed.startswith("/") or "://" in typed else f"//{typed}"
    if not (url := Normaliser(crawl.recipe.drop_params)(href, scope.site.roots[0])):
        raise UsageError(f"{typed!r} is not an http or https URL")
    url = scope.site.to_internal(url) or url
    refusal, number = scope.index_block(url), store.urls.search(url)
    if number >= verdicts.size or verdicts.reason[number] is Reason.NOT_FOUND:
        reason = refusal.reason if refusal else Reason.NOT_FOUND
        page = Page(url, None, None, None, None, False, None, None, 0, False, None, False, reason, None, None)
        rule = why(reason, UNFETCHED, refusal.rule if refusal else "")
        return Explanation(*astuple(page), rule, [], [], (), [], store.findings.about(url))  # type: ignore[call-arg]

    facts = store.pages.facts(number) if verdicts.fetched[number] else UNFETCHED
    page = verdicts.page(number, url, facts)
    if page.reason is Reason.OMITTED:
        rule = f"it matches --omit {first_match(map(re.compile, packed.omit), url)}"
    elif page.reason is Reason.DUPLICATE:
        rule = f"it is the same page as {store.urls.text(verdicts.twins[number])}"
    elif page.reason:
        rule = why(page.reason, facts, refusal.rule if refusal else "")
    elif facts.status == 200 and not facts.error:
        rule = "it answers 200, robots.txt allows it, and it has no noindex and no other canonical"
    else:
        cause = "a limit kept it from being checked" if facts is UNFETCHED else answer_of(facts)
        rule = f"{cause}, but it was published before and stays for 7 days"
    path, step = [], number if page.depth is not None else 0
    while step:
        path.append(step)
        step = verdicts.parent[step]
    hops = RedirectChains(store, verdicts).of(number).hops if facts.redirect_to else []
    return Explanation(  # type: ignore[call-arg]
        *astuple(page),
        rule,
        store.urls.texts(reversed(path)),
        [Step(hop.url, hop.status) for hop in hops],
        Inlinks(store, verdicts)(number),
        [file.source for file in store.listed.files() if number in file.ids],
        store.findings.about(url),
    )
