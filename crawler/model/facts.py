"""The facts about a page. Each is declared once, as a field with a `Fact`:

    h1: Annotated[str | None, Fact(17, "First heading", "The first `h1`, or null", change=Change.IF_PARSED)] = None

From that follow its column in the tables, pages.jsonl, pages.csv and the workbook, its key in `explain`, its lines in
`diff --fields`, its column and filter in the explorer, and its row in docs/output.md. A check can name it in SQL.

A fact that is read from a page's HTML belongs in `Markup`, and `crawler.web.onpage.read_markup` fills it. Any other
belongs in `Page`, and takes its values from the audit's column or the `PageData` field of the same name.
"""

from enum import Enum, IntEnum, StrEnum, auto
from types import UnionType
from typing import Annotated, Any, NamedTuple, get_args, get_type_hints

from crawler.model import Record
from crawler.model.failure import Failure
from crawler.model.sources import Source
from crawler.model.verdicts import Reach, Reason


class Change(IntEnum):
    """When a different value in two runs is a change to tell the owner of. `diff --fields` keeps this order."""

    NEVER = 0
    IF_FETCHED = auto()  # both runs requested the URL
    IF_PARSED = auto()  # both runs had a response with a media type
    ALWAYS = auto()


class Form(Enum):
    """What a text holds, which decides how the explorer shows and filters it."""

    FREE = auto()
    URL = auto()
    CHOICE = auto()  # one of a few values


class Fact(NamedTuple):
    # Its place among the columns. A new fact takes the next number, by which stored pages are known to lack it.
    number: int
    label: str
    meaning: str  # for docs/output.md
    change: Change = Change.NEVER
    site_text: bool = True  # a text that a site can word, and that must not become a formula in a spreadsheet
    form: Form = Form.FREE
    large: bool = False  # a number that may pass 2**31
    # These come from the field.
    name: str = ""
    type: Any = None
    nullable: bool = False  # a new fact must be, since earlier runs lack it


_FETCHED, _PARSED, _ALWAYS = Change.IF_FETCHED, Change.IF_PARSED, Change.ALWAYS
_SOURCE_LABELS = ", ".join(f"`{source.label}`" for source in Source if source.label)


# fmt: off
class Markup(Record, frozen=True, kw_only=True):
    """The facts that are read from a page's HTML. They are stored under these names, and are None for other URLs."""

    title: Annotated[str | None, Fact(7, "Title", "Text or null", change=_FETCHED)] = None
    description: Annotated[str | None, Fact(16, "Description", "The meta description, or null", change=_PARSED)] = None
    h1: Annotated[str | None, Fact(17, "First heading", "The first `h1`, or null", change=_PARSED)] = None
    lang: Annotated[str | None, Fact(
        19, "Language", "The page's language, or null", change=_PARSED, form=Form.CHOICE)] = None


class Page(Markup, frozen=True, omit_defaults=False):
    """One row of pages.jsonl."""

    url: Annotated[str, Fact(1, "URL", "Absolute and normalised", site_text=False, form=Form.URL)]
    status: Annotated[int | None, Fact(
        2, "Status", "What this URL itself responded, or null. A 304 repeats the stored status", change=_FETCHED)]
    error: Annotated[Failure | None, Fact(3, "Failure", "Null, or one of the errors below", change=_FETCHED)]
    redirect_to: Annotated[str | None, Fact(
        4, "Redirects to", "The next hop, or null", change=_FETCHED, site_text=False, form=Form.URL)]
    canonical: Annotated[str | None, Fact(
        5, "Canonical", "The canonical that counts, or null", change=_FETCHED, site_text=False, form=Form.URL)]
    noindex: Annotated[bool, Fact(6, "Noindex", "Boolean, from meta tags and headers", change=_FETCHED)]
    depth: Annotated[int | None, Fact(
        8, "Depth", "Fewest clicks from the start URL, or null. A redirect costs none", change=_FETCHED)]
    inlinks: Annotated[int, Fact(9, "Links in", "How many other pages link here")]
    listed: Annotated[bool, Fact(10, "In an existing sitemap", "Whether an existing sitemap lists it", change=_ALWAYS)]
    reach: Annotated[Reach | None, Fact(
        11, "Reach", "`linked`; `orphan`; `unproven` (an orphan after an incomplete crawl); or `indirect` (the rest)",
        change=_FETCHED)]
    included: Annotated[bool, Fact(
        12, "In the generated sitemaps", "Whether the generated sitemaps list it", change=_ALWAYS)]
    reason: Annotated[Reason | None, Fact(
        13, "Why it is left out", "Null if included, else one of the reasons below", change=_ALWAYS)]
    section: Annotated[str | None, Fact(
        14, "Section", "As in the generated sitemaps, or null", site_text=False, form=Form.CHOICE)]
    lastmod: Annotated[str | None, Fact(15, "Last modified", "As in the generated sitemaps, or null", site_text=False)]
    words: Annotated[int | None, Fact(18, "Words", "Of the main content of an HTML page, or null")]
    content_type: Annotated[str | None, Fact(
        20, "Type", "The media type without parameters, or null", form=Form.CHOICE)]
    size: Annotated[int | None, Fact(21, "Bytes", "The bytes of the body, or null", large=True)]
    response_ms: Annotated[int | None, Fact(22, "Response, ms", "The time to the first byte, or null")]
    link_score: Annotated[int, Fact(
        23, "Link score",
        "From 0 to 100: PageRank over followed links. A redirect or canonicalised page passes its score on")]
    clicks: Annotated[int | None, Fact(
        24, "Clicks", "From `--search-console`. Null if no export names the URL, which is not zero", large=True)]
    impressions: Annotated[int | None, Fact(25, "Impressions", "From `--search-console`, or null", large=True)]
    index_status: Annotated[str | None, Fact(26, "Index status", "From `--search-console`, or null", form=Form.CHOICE)]
    bot_hits: Annotated[int | None, Fact(
        27, "Bot requests", "Requests by Googlebot and Bingbot in `--access-log`, or null without one", large=True)]
    last_bot_visit: Annotated[str | None, Fact(
        28, "Last bot visit", "The time of the last of those, or null", site_text=False)]
    sources: Annotated[list[str], Fact(
        29, "Named by",
        f"What names it besides links: a list of {_SOURCE_LABELS}. A sitemap counts only if it is the site's own. "
        "In CSV, joined by ` | `")]
    indexable: Annotated[bool | None, Fact(
        30, "Indexable",
        "Whether a search engine can index it, listed or not. Null if it was not fetched")]
    page_type: Annotated[str | None, Fact(
        31, "Page type", "The [template](content.md#page-types) of an HTML page, or null", form=Form.CHOICE)]
    family: Annotated[str | None, Fact(
        32, "URL family", "Its [family](content.md#url-families), or null", form=Form.CHOICE)]
    rule: Annotated[str | None, Fact(
        33, "Rule", "The name of the [rule](content.md#the-rules) that decided, which may be its reason",
        site_text=False, form=Form.CHOICE)]
# fmt: on


def _declared(name: str, annotation: Any) -> Fact:
    kind, fact = get_args(annotation)
    assert isinstance(fact, Fact)
    if isinstance(kind, UnionType):
        kind = get_args(kind)[0]
        fact = fact._replace(nullable=True)
    if isinstance(kind, type) and issubclass(kind, StrEnum):
        return fact._replace(name=name, type=str, site_text=False, form=Form.CHOICE)
    return fact._replace(name=name, type=kind, site_text=fact.site_text and kind not in (bool, int, float))


_FACTS = (_declared(*field) for field in get_type_hints(Page, include_extras=True).items() if field[0][0] != "_")
FACTS = {fact.name: fact for fact in sorted(_FACTS, key=lambda fact: fact.number)}
MARKUP = tuple(fact for fact in FACTS.values() if fact.name in Markup.__struct_fields__)
