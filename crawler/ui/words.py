"""The words that the views show in place of codes, with the tone that colours each. Downloads keep the codes."""

from crawler.model.facts import FACTS
from crawler.model.finding_traits import Severity
from crawler.model.findings import FindingCode
from crawler.model.verdicts import Reason

Words = dict[str, tuple[str, str]]  # from a code to its label and its tone

REASONS: Words = {
    Reason.REDIRECT: ("Redirects", "warning"),
    Reason.GONE: ("Gone or refused", "error"),
    Reason.UNAVAILABLE: ("Failing", "error"),
    Reason.NOINDEX: ("Noindex", "notice"),
    Reason.CANONICALISED: ("Canonical elsewhere", "notice"),
    Reason.BLOCKED: ("Blocked by robots.txt", "notice"),
    Reason.EXCLUDED: ("Excluded by an option", "idle"),
    Reason.OMITTED: ("Omitted by an option", "idle"),
    Reason.NOFOLLOW: ("Only nofollow links", "notice"),
    Reason.NOT_A_PAGE: ("Not a page", "idle"),
    Reason.SOFT_404: ("Soft 404", "error"),
    Reason.DUPLICATE: ("Copy of another page", "warning"),
    Reason.TRAP: ("Endless series", "warning"),
    Reason.LIMIT: ("Beyond the crawl's limit", "idle"),
    Reason.TOO_LONG: ("URL too long", "notice"),
    Reason.ORPHAN: ("Orphan, dropped", "warning"),
    Reason.NOT_FOUND: ("Not found by the crawl", "idle"),
    Reason.ACTION: ("Performs an action", "idle"),
    Reason.PRIVATE: ("Behind the login", "idle"),
    Reason.UNLINKED: ("No longer linked", "warning"),
    Reason.VARIANT: ("Filtered or sorted view", "idle"),
    Reason.PAGINATION: ("Later page of a listing", "idle"),
    Reason.REPEATED_FORM: ("Repeated form", "idle"),
    Reason.UTILITY: ("Login or checkout", "idle"),
    Reason.EMPTY: ("Empty page", "idle"),
}
_VERDICTS: Words = REASONS | {
    "included": ("In the sitemaps", "good"),
    "grace": ("In grace", "warning"),
    # Of resources and external links.
    "ok": ("Works", "good"),
    "broken": ("Broken", "error"),
    "unverified": ("Could not be checked", "warning"),
    "unchecked": ("Not checked", "idle"),
    # Of what a bot was served, and of the end of a redirect.
    "error": ("Error", "error"),
    "off-site": ("Leaves the site", "idle"),
    "redirect-loop": ("Redirect loop", "error"),
}
_FINDINGS: Words = {code: (code.label, "") for code in FindingCode}

# By the name of the column.
WORDS: dict[str, Words] = {
    "verdict": _VERDICTS,
    "reason": _VERDICTS,
    "code": _FINDINGS,
    "finding": _FINDINGS,
    "field": {name: (fact.label, "") for name, fact in FACTS.items()},
    "severity": {severity: (severity.title(), severity) for severity in Severity},
    "sitemap_status": {
        "ok": ("Listed and reached", "good"),
        "orphans": ("Listed orphan", "warning"),
        "unproven": ("Listed, no link found", "idle"),
        "ignored": ("Orphan that is ignored", "idle"),
        "stray": ("Orphan in no sitemap", "warning"),
        "stray-unproven": ("Not listed, no link found", "idle"),
        "unlisted": ("Reached, but not listed", "notice"),
        "broken": ("Listed, but broken", "error"),
        "redirect": ("Listed, but redirects", "error"),
        "noindex": ("Listed, but noindex", "error"),
        "canonicalised": ("Listed, canonical elsewhere", "error"),
        "blocked": ("Listed, but blocked", "error"),
        "other": ("Listed, left out or in grace", "notice"),
        "unchecked": ("Listed, not fetched", "idle"),
    },
    "fault": {
        "broken": ("Broken", "error"),
        "redirect": ("Redirects", "warning"),
        "duplicate": ("Copy", "warning"),
        "orphan": ("Orphan", "warning"),
    },
    "reach": {
        "linked": ("By links", ""),
        "indirect": ("Only indirectly", ""),
        "orphan": ("By no link", ""),
        "unproven": ("No link found", ""),
    },
    "kind": {
        "external": ("External link", ""),
        "image": ("Image", ""),
        "script": ("Script", ""),
        "style": ("Style sheet", ""),
        "media": ("Media", ""),
    },
    "change": {
        "added": ("Added", "good"),
        "changed": ("Changed", "notice"),
        "removed": ("Removed", "error"),
        "new": ("New finding", "warning"),
        "fixed": ("Fixed finding", "good"),
        "gone": ("No longer reported", "good"),
        "field": ("Different value", "notice"),
    },
    "outcome": {
        "published": ("Published", "good"),
        "refused": ("Held back", "error"),
        "failed": ("Failed", "error"),
        "interrupted": ("Interrupted", "warning"),
        "dry-run": ("Dry run", "notice"),
        "running": ("Running", "idle"),
    },
}
