"""What the public gets where the crawl has a login. No I/O.

A login is for auditing, never for publishing. If the site is open to the public, each page is requested a second time
without the login, and one that the public does not get is marked private. The links that only members get are marked
too, so that the audit can tell what a visitor reaches. A site that is wholly behind the login, such as a staging site
or an intranet, has no public, and all its pages count.

For example, the *member*, who has the login, gets an article at /plans. If the *visitor* gets 403, a redirect to /login
or a page titled "Members only", /plans is private. If the visitor gets its title and first paragraph, it is public.
"""

import re
from collections.abc import Callable
from urllib.parse import parse_qsl, unquote

from msgspec.structs import replace

from crawler.model.pages import ActionLinks, ContentKind, PageData, ParseResult
from crawler.web.actions import is_unsafe_with_login
from crawler.web.blocks import SUBSTANTIAL, blocks_of, letters_of
from crawler.web.urls import path_of

_SIGN_IN = re.compile(r"\b(?:log.?[io]n|sign.?[io]n|sso|o?auth|authenticat\w+|password|anmeld\w+|connexion)\b", re.I)
_ACTION_TEXT = re.compile(  # a whole anchor text, among texts with NUL between them
    r"(?<![^\0])\W{0,9}(?:(?:log|sign)(?: me)?[ -]?(?:out|off)(?: \([^\0]*\))?|end session"
    r"|abmelden|ausloggen|uitloggen|(?:se )?déconne(?:xion|cter)|cerrar sesión"
    r"|(?:delete|remove|trash)(?: my| this)?(?: account| item| permanently)?)"
    r"\W{0,9}?(?![^\0])",
    re.I,
)
_NOT_LETTERS = re.compile(r"[\W\d_]+")
# A visitor's page with no paragraph, and less than this part of the member's words, only says to log in. It is a
# judgement: a higher one takes short teasers for refusals, and a lower one lists wordy refusals as pages.
_NOTICE_SHARE = 0.25


def is_gate(member: ParseResult, visitor: ParseResult, redirected_to: str = "") -> bool:
    """Whether a visitor is kept out of the site. Both are what the start URL gave, after its redirects."""
    page = visitor.facts
    if page.status != 200 or page.error or page.redirect_to:
        return True
    if page.prints.content == member.facts.prints.content:
        return False
    if _paragraphs(page) & _paragraphs(member.facts) and not _has_other_title(member.facts, page):
        return False  # the same page, perhaps with a box for logging in
    if page.login or _SIGN_IN.search(redirected_to):
        return True
    # A home page may well differ for members. But a gate asks for the login, or leads nowhere, as "Coming soon" does.
    return _has_other_title(member.facts, page) and (_asks_to_sign_in(page) or not visitor.follow)


def is_private(member: PageData, visitor: PageData) -> bool:
    """Whether a visitor does not get the page that the login got."""
    if visitor.status != 200 or visitor.redirect_to or visitor.kind is not member.kind:
        return True
    if visitor.noindex and not member.noindex:
        return True
    if visitor.prints.content == member.prints.content:
        return False
    # Texts differ by a greeting or a paywall. A refusal sent as 200 has nothing to read, or has its own title.
    is_blank = (visitor.empty or visitor.shell) and not (member.empty or member.shell)
    is_form = _is_only_a_login(visitor) and not member.login
    is_notice = bool(_paragraphs(member)) and not _paragraphs(visitor) and visitor.words < _NOTICE_SHARE * member.words
    is_translation = (
        bool(member.lang and visitor.lang) and member.lang != visitor.lang and not _asks_to_sign_in(visitor)
    )
    return is_blank or is_form or is_notice or (_has_other_title(member, visitor) and not is_translation)


def is_open_page(visitor: PageData) -> bool:
    """Whether a visitor gets a page with something on it other than a login form."""
    return _is_page(visitor) and not (visitor.empty or _is_only_a_login(visitor) or _asks_to_sign_in(visitor))


def _is_page(page: PageData) -> bool:
    return page.status == 200 and page.kind is ContentKind.HTML and not (page.error or page.redirect_to)


def _is_only_a_login(page: PageData) -> bool:
    """Many sites have a box for logging in beside each article."""
    return page.login and not _paragraphs(page)


def _paragraphs(page: PageData) -> set[int]:
    return {block for block in blocks_of(page.prints)[1:] if letters_of(block) > SUBSTANTIAL}


def with_public_view(url: str, member: ParseResult, visitor: ParseResult, *, is_home: bool) -> ParseResult:
    """One page from the two views of a URL, with the links of both.

    | The member gets      | The visitor gets                              | The page is                          |
    |----------------------|-----------------------------------------------|--------------------------------------|
    | a page               | a refusal, a redirect or another page         | the member's, and private            |
    | a feed, at the home  | another page                                  | the visitor's                        |
    | a page               | the same, with equal canonical and noindex    | the member's, with the visitor's     |
    |                      |                                               | title, images, videos and news       |
    | a page               | the same, with another canonical or noindex   | the visitor's, as search engines get |
    | a redirect           | a page, or a redirect to other than the login | the visitor's                        |
    | 403 or 404           | a page that is no login                       | the visitor's                        |
    | either of those      | anything else                                 | the member's                         |

    It keeps no validators. A 304 would not say whether the public may still see the page, and a later crawl without
    the login must not inherit the links that only members get.
    """
    ours, theirs = member.facts, visitor.facts
    if theirs.redirect_to and _leads_to_login(url, theirs.redirect_to) and theirs.redirect_to != ours.redirect_to:
        visitor = ParseResult(PageData(theirs.status))  # each private page may have a login address of its own
    if ours.redirect_to or ours.status != 200:
        is_served = (visitor.facts.redirect_to or theirs.status == 200) if ours.redirect_to else is_open_page(theirs)
        reading = _with_links_of(visitor, member) if is_served else member
    elif is_private(ours, theirs):
        if is_home and _is_page(theirs):
            reading = _with_links_of(visitor, member)
        else:
            reading = _with_links_of(replace(member, facts=replace(ours, private=True)), visitor)
    elif (ours.canonical, ours.noindex) != (theirs.canonical, theirs.noindex):
        reading = _with_links_of(visitor, member)
    else:
        public_parts = replace(member, facts=replace(ours, title=theirs.title), extras=visitor.extras)
        reading = _with_links_of(public_parts, visitor)
    reading = replace(reading, facts=replace(reading.facts, etag="", last_modified="", body_hash=0))
    return with_members_links(without_action_links(reading, visitor), set(_links(visitor)).__contains__)


def _leads_to_login(url: str, target: str) -> bool:
    """Whether a redirect leads to a login. In any language, such an address names the page to return to."""
    path, _, query = path_of(target).partition("?")
    wanted = unquote(path_of(url))
    return bool(_SIGN_IN.search(path)) or any(unquote(value).endswith(wanted) for _, value in parse_qsl(query))


def with_members_links(reading: ParseResult, is_public: Callable[[str], bool]) -> ParseResult:
    """Mark the links that a visitor does not get."""
    positions = tuple(position for position, url in enumerate(_links(reading)) if not is_public(url))
    return replace(reading, facts=replace(reading.facts, members_links=positions))


def _links(reading: ParseResult) -> list[str]:
    return [*reading.follow, *reading.nofollow, *reading.hints]


def _positions(reading: ParseResult) -> dict[str, int]:
    return dict(zip([*reading.follow, *reading.nofollow], reading.positions))


def _with_links_of(reading: ParseResult, other: ParseResult) -> ParseResult:
    """Add the links that only the other view of the page has."""
    texts = dict(zip([*other.follow, *other.nofollow], other.anchors.split("\0")))
    texts |= zip([*reading.follow, *reading.nofollow], reading.anchors.split("\0"))
    positions = _positions(other) | _positions(reading)
    follow = dict.fromkeys([*reading.follow, *other.follow])
    nofollow = [url for url in dict.fromkeys([*reading.nofollow, *other.nofollow]) if url not in follow]
    actions = [each for each in (reading.facts.action_links, other.facts.action_links) if each]
    if actions:
        merged = ActionLinks(
            [url for each in actions for url in each.deleting], [url for each in actions for url in each.doubtful]
        )
        reading = replace(reading, facts=replace(reading.facts, action_links=merged))
    return replace(
        reading,
        follow=list(follow),
        nofollow=nofollow,
        hints=list(dict.fromkeys([*reading.hints, *other.hints])),
        anchors="\0".join([texts.get(url, "") for url in (*follow, *nofollow)]),
        positions=bytes(positions.get(url, 0) for url in (*follow, *nofollow)),
    )


def without_action_links(member: ParseResult, visitor: ParseResult | None) -> ParseResult:
    """Drop the links that only their text gives away, such as `<a href="/exit">Log out</a>`.

    One stays if its URL tells too, since that is then handled and reported, or if a visitor has it as well.
    """
    if not _ACTION_TEXT.search(member.anchors):
        return member
    public = {*visitor.follow, *visitor.nofollow} if visitor else set()
    links = list(zip([*member.follow, *member.nofollow], member.anchors.split("\0")))
    dropped = {url for url, text in links if _ACTION_TEXT.search(text) and not is_unsafe_with_login(url)} - public
    return replace(
        member,
        follow=[url for url in member.follow if url not in dropped],
        nofollow=[url for url in member.nofollow if url not in dropped],
        anchors="\0".join([text for url, text in links if url not in dropped]),
        positions=bytes(position for url, position in _positions(member).items() if url not in dropped),
    )


def _asks_to_sign_in(page: PageData) -> bool:
    return bool(_SIGN_IN.search(page.title or ""))


def _has_other_title(member: PageData, visitor: PageData) -> bool:
    """A counter, as in "(3) Inbox", does not count, nor does an addition for visitors, as in "Preview: Roses"."""
    ours, theirs = (_NOT_LETTERS.sub("", page.title or "").lower() for page in (member, visitor))
    return ours not in theirs
