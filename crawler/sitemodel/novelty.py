"""What a response adds to all that the crawl has seen before it.

| Outcome | The response                                                                                         |
|---------|------------------------------------------------------------------------------------------------------|
| NEW     | is a page with a sentence or picture that no earlier page had, or with a new address and a new title |
| SHORT   | is a dead end that differs from the others only in small things, as one of many screws does          |
| UNCLEAR | may be a real page, or may lead to some. It is an error, say, or lists items for the first time      |
| NOTHING | is anything else: a copy, a form, an export, an empty month, or the same items in another order      |

Every doubt is settled against NOTHING, which keeps the crawl going. The audit judges again, with all pages known.
"""

from collections.abc import Hashable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import unquote_plus

from xxhash import xxh3_64_intdigest as digest

from crawler.keys import key_of
from crawler.model.pages import ContentKind, PageData, Traits
from crawler.sitemodel.addresses import is_dated, last_name, numbers_in, parameters_of
from crawler.web.blocks import key_of_block, sentences_of
from crawler.web.urls import path_of
from crawler.web.words import address_words, words_of

_GENERATION = 75_000  # keys, about 4 MB. It holds the sentences of at least the last 9,000 pages
_LONGEST_SENTENCES = 8  # of a page that are remembered. Its views have the same longest ones
_LONGEST_WORD = 30  # bytes. A longer run of letters in an address is a token


class Outcome(Enum):
    NEW = auto()
    SHORT = auto()
    UNCLEAR = auto()
    NOTHING = auto()


class Seen:
    """A set in bounded memory. It forgets what has not come up for long, which can only make a page look new."""

    def __init__(self) -> None:
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def unseen(self, keys: Iterable[int]) -> set[int]:
        return set(keys) - self._recent - self._older

    def add_all(self, keys: Iterable[int]) -> bool:
        """Whether any is new."""
        new = set(keys) - self._recent
        is_new = not new <= self._older
        self._recent |= new
        if len(self._recent) > _GENERATION:
            self._older, self._recent = self._recent, set()
        return is_new

    def add(self, *parts: Hashable) -> bool:
        """For numbers only, since the hash of a text differs from one process to the next."""
        key = hash(parts)
        return key not in self._recent and self.add_all([key])


class Visit(NamedTuple):
    url_id: int
    url: str
    page: PageData
    links: Sequence[int]
    has_new_links: bool


class Context(NamedTuple):
    """How a sampled URL was reached."""

    family: int
    before: PageData  # the page that links to it, or for a suffix its base
    is_alone: bool  # that page links to no other URL of its family
    is_from_content: bool  # that page was NEW
    is_suffix: bool
    is_next: bool  # that page's address differs only in numbers
    is_finite: bool  # its series is known to end
    items: Sequence[int]  # the real pages that it links to, if its family may be pagination


def _words_in(value: str) -> list[bytes]:
    return words_of(unquote_plus(value).encode())


def _title_words(page: PageData) -> list[bytes]:
    return [word for word in words_of(f"{page.title} {page.h1 or ''}".encode()) if not word.isdigit()]


class Novelty:
    """Responses must come in an order that does not depend on timing."""

    def __init__(self) -> None:
        self._anywhere = Seen()  # the sentences of indexable pages
        self._on_plain_paths = Seen()
        self._others = Seen()

    def has_new_word(self, url: str) -> bool:
        """Endless spaces are made of numbers, tokens and known words. A new word names a new thing."""
        words = words_of(last_name(url).encode()) if "%" not in url else address_words(url)[-3:]
        are_words = all(len(word) <= _LONGEST_WORD and len(word.translate(None, b"0123456789")) == len(word)
                        for word in words)  # fmt: skip
        return are_words and self._others.add_all(map(digest, words))

    def is_copy(self, page: PageData) -> bool:
        """Also true of a page that differs only in numbers."""
        return not self._others.add(0, page.prints.wording)

    def outcome(self, visit: Visit, context: Context | None, *, has_new_word: bool) -> Outcome:
        url, page = visit.url, visit.page
        is_plain = "?" not in url and not (context and context.is_suffix)
        if page.status != 200 or page.error:
            # Every broken link is a finding, but a refusal is not.
            return Outcome.NOTHING if page.status in (401, 403) and not is_plain else Outcome.UNCLEAR
        is_listable = page.is_listable(url)
        if page.kind is not ContentKind.HTML:
            return Outcome.NEW if is_listable else Outcome.UNCLEAR if is_plain else Outcome.NOTHING

        keys = [key_of_block(block) for block in sentences_of(page.prints)]
        keys = keys if context else keys[-_LONGEST_SENTENCES:]
        if not is_listable:  # a print view must not make its original look like a copy
            keys = [~key for key in self._anywhere.unseen(keys)] if is_plain else []
        has_content = bool(self._anywhere.unseen(keys[-_LONGEST_SENTENCES:]))
        self._anywhere.add_all(keys)
        is_off_plain_paths = bool(context) and 2 * len(self._on_plain_paths.unseen(keys)) > len(keys)
        if is_plain:
            self._on_plain_paths.add_all(keys)
        has_new_figures = self._others.add(3, is_listable, page.traits.figures if page.traits else 0)
        if has_content or has_new_word:
            return Outcome.NEW
        is_named = self._is_named(visit, context)
        if not context:
            return Outcome.NEW if is_named else Outcome.UNCLEAR
        shows_items = bool(context.items) and self._others.add_all(
            hash((context.family, each)) for each in context.items
        )
        if not (is_listable or is_plain) or _is_about_its_origin(visit, context):
            return Outcome.UNCLEAR if shows_items else Outcome.NOTHING
        if is_named:
            return Outcome.NEW
        outcome = self._by_small_differences(visit, context, is_plain, has_new_figures, is_off_plain_paths)
        return Outcome.UNCLEAR if outcome is Outcome.NOTHING and shows_items else outcome

    def _is_named(self, visit: Visit, context: Context | None) -> bool:
        """A new value or number in its address, and new words in its title: a category, a tag or a short item.

        Where only a view leads to it, a new mix of known words, such as ?tags=red,wool, is no new value.
        """
        title = _title_words(visit.page)
        has_new_title = self._others.add(1, context.family if context else 0, digest(b" ".join(title)))
        if not has_new_title or (context and title == _title_words(context.before)) or is_dated(visit.url):
            return False
        path = path_of(visit.url).partition("?")[0]
        area = key_of(path if "?" in visit.url else path[: path.find("/", 1)])
        pairs = parameters_of(visit.url) or [("", str(number)) for number in numbers_in(last_name(visit.url))[-1:]]
        values = [hash((area, key_of(name), key_of(value))) for name, value in pairs]
        words = [hash((area, key_of(name), digest(word))) for name, value in pairs for word in _words_in(value)]
        has_new_word = self._others.add_all(words)
        has_new_value = self._others.add_all(values) and (not context or context.is_from_content)
        return has_new_word or has_new_value

    def _by_small_differences(
        self, visit: Visit, context: Context, is_plain: bool, has_new_figures: bool, is_off_plain_paths: bool
    ) -> Outcome:
        page, before = visit.page, context.before
        traits = page.traits or Traits()
        has_new_prose = self._others.add(2, context.family, traits.prose)
        if context.is_suffix:
            may_be_real = bool(set(_title_words(page)).difference(_title_words(before)))
        elif context.is_finite and has_new_figures:
            may_be_real = True
        elif is_dated(visit.url):
            may_be_real = False
        elif not visit.has_new_links and (is_plain or (has_new_figures and _is_other_item(page, context))):
            return Outcome.SHORT if has_new_figures and page.is_listable(visit.url) else Outcome.UNCLEAR
        else:
            is_numbered = context.is_next or (is_plain and len(numbers_in(path_of(visit.url))) == 1)
            is_other_text = has_new_prose and not (before.traits and traits.prose == before.traits.prose)
            # Another family may have shown its text first, as the permalink of a post shows a page of its thread.
            may_be_real = is_other_text and (is_numbered or (is_off_plain_paths and not page.form))
        return Outcome.UNCLEAR if may_be_real else Outcome.NOTHING


def _is_other_item(page: PageData, context: Context) -> bool:
    """And not the page before it again, with a counter that has moved or as its one print view."""
    before = context.before
    is_same = (page.title, page.prints.prices) == (before.title, before.prints.prices) and sentences_of(page.prints)
    return not (is_same and (context.is_alone or page.prints.wording == before.prints.wording))


def _is_about_its_origin(visit: Visit, context: Context) -> bool:
    """One link on each item, to a form or to a query whose page is named after the item."""
    if not context.is_alone:
        return False
    page = visit.page
    words = set(_title_words(context.before))
    is_named_after = words < set(_title_words(page)) and "?" in visit.url and not context.is_next
    return (page.form and not context.before.form) or is_named_after
