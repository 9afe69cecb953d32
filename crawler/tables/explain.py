"""Why one URL is in the generated sitemaps or left out."""

import re

from msgspec import Struct, convert

from crawler.errors import UsageError
from crawler.model.facts import FACTS, Page
from crawler.model.findings import Finding, Place
from crawler.model.pages import PageData
from crawler.model.verdicts import Reason
from crawler.tables.database import Database
from crawler.tables.reading import FINDING_KEYS, PAGE_KEYS, Tables, finding_of
from crawler.tables.reasons import HEALTHY, why_left_out
from crawler.web.scope import Scope
from crawler.web.urls import Normaliser, host_of


class Step(Struct, frozen=True):
    url: str
    status: int | None


class Extract(Struct, frozen=True):
    name: str
    value: str


class Explanation(Page, frozen=True):
    rule: str  # in words
    rule_name: str | None  # what the tables have as `rule`
    evidence: str | None  # for the verdict on its family
    path: list[str]
    redirects: list[Step]
    linked_from: tuple[Place, ...]
    listed_in: list[str]
    findings: list[Finding]
    suggestions: list[str]  # pages from which to link to it
    extracted: list[Extract]


def explain(tables: Tables, typed: str, *, all_links: bool) -> Explanation:
    """`typed` is a URL in any spelling, or a path."""
    db = tables.db
    scope = Scope(tables.info.rules)
    hosts = [host_of(root).removeprefix("www.") for root in scope.site.roots]
    names_host = typed.removeprefix("www.") in hosts or re.match(r"[^/?#]*[.:][^/?#]*/|[^/?#]*:\d+$", typed)
    href = f"//{typed}" if names_host and "://" not in typed else typed
    if not (url := Normaliser(tables.info.drop_params)(href, scope.site.roots[0])):
        raise UsageError(f"{typed!r} is not an http or https URL")
    url = scope.site.to_internal(url) or url
    rows = db.all(f"SELECT id, why, {PAGE_KEYS} FROM urls WHERE url = $url AND discovered", url=url)
    if rows:
        url_id, rule, *values = rows[0]
        page = dict(zip(FACTS, values))
    else:
        block = scope.index_block(url)
        reason = block.reason if block else Reason.NOT_FOUND
        url_id = 0
        rule = why_left_out(reason, PageData(), block.rule if block else "")
        page = {name: None if fact.nullable else fact.type() for name, fact in FACTS.items()}
        page |= {"url": url, "reason": reason}
    linking = "SELECT url, anchor FROM link_ids JOIN urls ON id = source_id WHERE target_id = $id AND (nearest OR $all)"
    sitemaps = set(db.column("SELECT sitemap FROM listings WHERE url_id = $id", id=url_id))
    details = {
        "rule": rule or HEALTHY,
        "rule_name": page["rule"],
        "evidence": db.value("SELECT evidence FROM url_families WHERE family = $name", name=page["family"]),
        "path": [] if page["depth"] is None else click_path(db, url_id),
        "redirects": db.value("SELECT steps FROM redirects WHERE url = $url", url=url) or [],
        "linked_from": [Place(*row) for row in db.all(f"{linking} ORDER BY depth, url", id=url_id, all=all_links)],
        "listed_in": [sitemap for sitemap in tables.info.sitemaps if sitemap in sitemaps],
        "findings": list(map(finding_of, db.all(f"SELECT {FINDING_KEYS} FROM findings WHERE url = $url", url=url))),
        "suggestions": db.column("SELECT source FROM suggestions WHERE url = $url ORDER BY rank", url=url),
        "extracted": [Extract(*row) for row in db.all("SELECT name, value FROM extracted WHERE url = $url", url=url)],
    }
    resource = {} if rows else _as_resource(db, url, all_links)
    return convert(page | details | resource, Explanation)


def _as_resource(db: Database, url: str, all_links: bool) -> dict[str, object]:
    """What is known of a URL that pages load, or link to on another site."""
    keys = ("status", "error", "content_type", "size", "inlinks")
    rows = db.all(f"SELECT id, external, detail, checked, {', '.join(keys)} FROM resources WHERE url = $url", url=url)
    if not rows:
        return {}
    resource_id, external, detail, checked, *values = rows[0]
    users = """
        SELECT url, anchor FROM outlink_ids JOIN urls ON id = source_id
        WHERE resource_id = $id AND (nearest OR $all) ORDER BY depth, url
    """
    what = "it is on another site" if external else "it is no page of the site"
    return dict(zip(keys, values)) | {
        "reason": Reason.EXCLUDED if external else Reason.NOT_A_PAGE,
        "rule": f"{what}; {detail} (checked {checked})" if checked else f"{what}, and was not checked",
        "linked_from": [Place(*row) for row in db.all(users, id=resource_id, all=all_links)],
    }


def click_path(db: Database, url_id: int) -> list[str]:
    """Walked in memory, since a path can be 100,000 clicks long and recursive SQL would scan the table for each."""
    parents = db.connection.execute("SELECT id, parent FROM urls ORDER BY id").fetchnumpy()
    ids = []
    while url_id:
        ids.append(url_id)
        url_id = int(parents["parent"][parents["id"].searchsorted(parents["id"].dtype.type(url_id))])
    urls = db.mapping("SELECT id, url FROM urls WHERE id IN (SELECT unnest($ids))", ids=ids)
    return [urls[step] for step in reversed(ids)]
