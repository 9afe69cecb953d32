"""What the public gets where the crawl has a login. No I/O.

A login is for auditing, never for publishing. If the site is open to the public, each page is requested a second time
without the login, and one that the public does not get is marked private. A site that is wholly behind the login, such
as a staging site or an intranet, has no public, and all its pages count.
"""

import re

from msgspec.structs import replace

from crawler.model.pages import PageData, ParseResult

STANDARD_HEADERS = frozenset({"Authorization", "Cookie"})  # any other may be only a pass for the bot protection
_SIGN_IN = re.compile(r"\b(?:log.?[io]n|sign.?[io]n|sso|o?auth|authenticat\w+|password|anmeld\w+|connexion)\b", re.I)
_NOT_LETTERS = re.compile(r"[\W\d_]+")


def is_gate(member: ParseResult, visitor: ParseResult, redirected_to: str = "") -> bool:
    """Whether a visitor is kept out of the site. Both are what the start URL gave, after its redirects."""
    page = visitor.facts
    if page.status != 200 or page.error or page.redirect_to:
        return True
    if page.prints.content == member.facts.prints.content:
        return False
    if page.login or _SIGN_IN.search(redirected_to):
        return True
    # A home page may well differ for members. But a gate asks for the login, or leads nowhere, as "Coming soon" does.
    return _has_other_title(member.facts, page) and bool(_SIGN_IN.search(page.title or "") or not visitor.follow)


def is_private(url: str, member: PageData, visitor: PageData) -> bool:
    """Whether a visitor does not get the page that the login got."""
    if visitor.redirect_to:
        return visitor.redirect_to != url  # a redirect to itself only sets a cookie
    if visitor.status != 200 or visitor.kind is not member.kind or (visitor.noindex and not member.noindex):
        return True
    if visitor.prints.content == member.prints.content:
        return False
    # Texts differ by a greeting or a paywall. A refusal sent as 200 has a login form, or a title of its own.
    return (visitor.login and not member.login) or (_has_other_title(member, visitor) and visitor.canonical != url)


def with_public_view(url: str, member: ParseResult, visitor: ParseResult) -> ParseResult:
    """The member's page for the audit, but only the visitor's images, videos and news for the sitemaps.

    It keeps no validators. A 304 would not say whether the public may still see the page, and a later crawl without
    the login must not inherit the links that only members get.
    """
    private = is_private(url, member.facts, visitor.facts)
    page = replace(member.facts, private=private, etag="", last_modified="")
    return replace(member, facts=page, extras=member.extras if private else visitor.extras)


def _has_other_title(member: PageData, visitor: PageData) -> bool:
    """An addition, as in "(3) Inbox" or "Shop - Ann", does not count."""
    ours, theirs = (_NOT_LETTERS.sub("", page.title or "").lower() for page in (member, visitor))
    return ours not in theirs and theirs not in ours
