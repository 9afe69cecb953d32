"""Why a crawl came back nearly empty, and what to do next."""

from collections import Counter

from crawler.audit.checks import why
from crawler.audit.evidence import AuditContext
from crawler.audit.redirects import RedirectChains
from crawler.model.verdicts import Reason
from crawler.web.urls import origin_of

_FEW = 3
_NEXT_STEPS = {
    Reason.BLOCKED: "Change robots.txt. On a staging site use --staging; to audit anyway, --ignore-robots",
    Reason.NOFOLLOW: "Remove the nofollow, or crawl with --follow-nofollow",
    Reason.NOINDEX: "Remove the noindex. For a header on a staging site, use --staging",
    Reason.CANONICALISED: "Correct the canonicals. If they name the public site of a staging one, use --public-url",
    Reason.EXCLUDED: "Check --include and --exclude",
    Reason.GONE: "If the pages need a login, pass it with --basic-auth or --header",
    Reason.UNAVAILABLE: "Try again later, or more gently with --rate",
    Reason.REDIRECT: "If that is a login, pass a session with --header; if it is the site, crawl that address",
    Reason.OMITTED: "Check --omit",
}


def diagnose(evidence: AuditContext) -> str | None:
    verdicts, store = evidence.verdicts, evidence.store
    home = RedirectChains(store, verdicts).of(evidence.crawl.start).end or evidence.crawl.start
    facts, reasons = evidence.facts(home), verdicts.reason
    linked = [number for number, depth in enumerate(verdicts.depth) if depth >= 0]
    if sum(reasons[number] is None for number in linked) > _FEW or evidence.options.only_listed:
        return None
    if facts.shell and not evidence.options.renders:
        return "The start page is an app shell: its links exist only after scripts run. Crawl with --render."
    if facts.login:
        return "The start page is a login form. Pass a session with --header 'Cookie: ...', or use --basic-auth."
    others = [number for number in linked if verdicts.depth[number] > 0]
    left_out = Counter(reasons[number] for number in others or [home] if reasons[number] not in (None, Reason.LIMIT))
    for reason, count in left_out.most_common(1):
        if reason in _NEXT_STEPS and reason and count * 2 > len(others):
            example = next(number for number in others or [home] if reasons[number] is reason)
            url = store.urls.text(example)
            refusal = evidence.scope.index_block(url)
            cause = why(reason, evidence.facts(example), refusal.rule if refusal else "it matches --omit")
            if reason is Reason.NOFOLLOW and facts.nofollow:
                cause = f"the start page has {facts.nofollow}"
            subject = f"{count:,} of the {len(others):,} linked URLs are" if others else "The start page is"
            return f"{subject} left out as {reason}. For {url}, {cause}. {_NEXT_STEPS[reason]}."
    if others:
        return None
    if facts.elsewhere == origin_of(root := evidence.scope.site.roots[0]):
        return f"The start page's links lead out of {root}, which confines the crawl. Start from {facts.elsewhere}/."
    if facts.elsewhere:
        return (
            f"The start page's links lead to {facts.elsewhere}. Crawl that address, add it with --allow-host, "
            "or name it with --public-url if this is its staging site."
        )
    return "The start page has no links to the site. If scripts add them, use --render; or name pages with --seed."
