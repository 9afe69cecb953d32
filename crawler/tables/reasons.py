"""Why a URL is in the generated sitemaps or left out, in words. Findings and `explain` give the same sentences."""

from crawler import limits
from crawler.model.pages import PageData
from crawler.model.verdicts import Reason, Rule

HEALTHY = "it responds with 200, robots.txt allows it, and it has no noindex and no other canonical"
_GRACE_DAYS = limits.GRACE // limits.DAY
_FIXED = {
    Reason.SOFT_404: "it responds with 200, but shows the page that a made-up address gets",
    Reason.NOFOLLOW: "every link to it is nofollow; --follow-nofollow would fetch it",
    Reason.TRAP: "it is among pages that have nothing of their own and lead on and on; --keep would list it",
    Reason.LIMIT: "a limit ended the crawl before its turn",
    Reason.ORPHAN: "no path of links leads to it, and --orphans is drop",
    Reason.NOT_FOUND: "the crawl never came upon it: no page links to it and no sitemap lists it",
    Reason.UNLINKED: "it was published before, but no link leads to it and the site no longer lists it",
    Reason.VARIANT: "it is a filtered, sorted or searched view of another page; --keep would list it",
    Reason.PAGINATION: "it is a later page of a listing; --keep would list it",
    Reason.REPEATED_FORM: "it is a form that stands under many items; --keep would list it",
    Reason.UTILITY: "it is a page for logging in or paying; --keep would list it",
    Reason.EMPTY: "it responds with 200 and has no content; --keep would list it",
}
# Where the rule says more than its reason.
_BY_RULE = {
    Rule.LOGIN: "it is a page for logging in",
    Rule.ACCOUNT: "it is a page for an account or for paying",
    Rule.PASSWORD_RESET: "it is a form that the page for logging in leads to",
    Rule.SETTINGS: "it is a form for a visitor's settings",
    Rule.SEARCH: "it shows the results of a search",
    Rule.ATTACHMENT: "it shows only a picture of the page that links to it",
    Rule.REVISION: "it is another version of a page, and no listed page links to it",
    Rule.STOCK_ANSWER: "it says only what many other URLs of its family say",
    Rule.NOTHING_NEW: "it is a view: its family shows nothing that listed pages lack",
}


def why_by_rule(rule: Rule, *, fetched: bool) -> str | None:
    if not fetched and rule is not Rule.TRAP:
        return "it was not fetched, since a sample of its family led to nothing new; a crawl with --keep would fetch it"
    return f"{_BY_RULE[rule]}; --keep would list it" if rule in _BY_RULE else None


def response_of(page: PageData) -> str:
    if page.redirect_to:
        how = f"redirects ({page.status})" if page.refresh is None else "moves on by a refresh or script"
        return f"it {how} to {page.redirect_to}"
    return f"it responds with {page.answer}" if page.error is None else f"it fails: {page.answer}"


def why_left_out(reason: Reason, page: PageData, rule: str) -> str:
    """`rule` is the line of robots.txt or the option behind the reason, where there is one."""
    match reason:
        case Reason.REDIRECT | Reason.GONE | Reason.UNAVAILABLE if page.status or page.error:
            return response_of(page)
        case Reason.UNAVAILABLE:
            return "its host was down"
        case Reason.NOINDEX:
            return f"it has {page.noindex}" if page.noindex else "its unavailable_after date has passed"
        case Reason.CANONICALISED:
            return f"it names {page.canonical} as canonical"
        case Reason.ACTION if rule:
            return f"{rule}, so it was not requested"
        case Reason.ACTION:
            return "it may delete or change something, so it was not requested; if it is a page, give it as --seed"
        case Reason.PRIVATE if page.private:
            return "it is shown only with the login"
        case Reason.PRIVATE:
            return "no link that a visitor gets leads to it, and neither a seed nor the site's sitemap names it"
        case Reason.NOT_A_PAGE:
            return f"it is {page.detail}" if page.detail else response_of(page)
    return _FIXED.get(reason, rule)


def why_in_grace(page: PageData) -> str:
    if page.status is None and page.error is None:
        cause = "it could not be checked in this crawl"
    elif page.failing or page.redirect_to:
        cause = response_of(page)
    else:
        cause = "no link leads to it and the site does not list it"
    return f"{cause}, but it was published before and stays for {_GRACE_DAYS} days"
