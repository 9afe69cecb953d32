"""The rules that judge a page by itself, in order. They come before its family's verdict."""

from collections import Counter
from collections.abc import Callable, Iterator

from crawler.columns import Flags, ids_of
from crawler.model.verdicts import Reason, Rule
from crawler.sitemodel.addresses import last_name, without_numbers
from crawler.sitemodel.census import name_words
from crawler.sitemodel.evidence import Learned
from crawler.sitemodel.families import MANY
from crawler.sitemodel.site import Page
from crawler.sitemodel.soft404 import Soft404s
from crawler.sitemodel.utility import has_utility_address
from crawler.sitemodel.verdicts import AN_ARTICLE
from crawler.web.blocks import SUBSTANTIAL, letters_in
from crawler.web.urls import path_of

_WITH_HINTS = 2 * AN_ARTICLE  # letters of a page of options that explains each of them
_A_WIDGET = 20  # different pages. A password field on this many, or on most of a small site, is part of the frame


class _Rules:
    def __init__(self, learned: Learned) -> None:
        self._learned = learned
        census, site = learned.census, learned.site
        asking = {page.data.prints.wording for page in site.pages(ids_of(census.asks_for_input)) if page.data.login}
        self._has_login_box = len(asking) >= min(_A_WIDGET, max(3, int(census.pages.sum()) // 2))
        self._settings = set(self._find_settings())
        forms = (page for page in site.pages(ids_of(census.asks_for_input)) if self._is_form_about_parent(page))
        self._forms = Counter(map(self._form_shape, forms))

    def _letters(self, page: Page) -> int:
        return letters_in(self._learned.sentences(page))

    def is_empty(self, page: Page) -> bool:
        return page.data.empty

    def is_login(self, page: Page) -> bool:
        return page.data.login and not self._has_login_box and self._letters(page) < AN_ARTICLE

    def is_for_account(self, page: Page) -> bool:
        return has_utility_address(page.url) and (page.data.login or self._letters(page) < AN_ARTICLE)

    def is_behind_login(self, page: Page) -> bool:
        """A form that the login page leads to, as the one to reset a password is."""
        if not page.data.form or page.url_id in self._learned.menu or self._letters(page) >= AN_ARTICLE:
            return False
        return (parent := self._learned.parent_of(page)) is not None and self.is_login(parent)

    def is_settings(self, page: Page) -> bool:
        return page.url_id in self._settings

    def _find_settings(self) -> Iterator[int]:
        """A short form in the site's menu, with those below it, where one has options to choose from.

        The options of a product come with a price, a poll is not in the menu, and a contact form has room for a text.
        """
        site, asks = self._learned.site, self._learned.census.asks_for_input
        for entry in site.pages(url_id for url_id in self._learned.menu if asks[url_id] and url_id != site.facts.start):
            linked = site.pages(url_id for url_id in site.links(entry.url_id) if asks[url_id])
            forms = [entry, *(page for page in linked if page.url.startswith(entry.url.rstrip("/") + "/"))]
            forms = [page for page in forms if self._letters(page) < _WITH_HINTS and not page.data.prints.prices]
            has_options = any(page.traits.has_choices and not page.data.form for page in forms)
            if has_options and entry in forms and self._letters(entry) < AN_ARTICLE and len(forms) < MANY:
                yield from (page.url_id for page in forms)

    def is_search(self, page: Page) -> bool:
        """For plain paths such as /find/red+hat. A search by parameters is its family's matter."""
        return page.traits.is_search and "?" not in page.url and self._letters(page) < AN_ARTICLE

    def is_repeated_form(self, page: Page) -> bool:
        """For forms that name their item in the path, such as /mail/17 and /mail/rose."""
        return self._is_form_about_parent(page) and self._forms[self._form_shape(page)] >= MANY

    def _is_form_about_parent(self, page: Page) -> bool:
        if not page.data.form or self._learned.families.bases[page.url_id] or "?" in page.url:
            return False
        if self._letters(page) >= SUBSTANTIAL or not (parent := self._learned.parent_of(page)) or parent.data.form:
            return False
        telling = name_words(parent) - self._learned.census.site_words
        return last_name(page.url) == last_name(parent.url) or (bool(telling) and telling <= name_words(page))

    def _form_shape(self, page: Page) -> str:
        return without_numbers(path_of(page.url).rstrip("/").rpartition("/")[0])


_RULES: list[tuple[Rule, Callable[[_Rules, Page], bool], Reason]] = [
    (Rule.EMPTY, _Rules.is_empty, Reason.EMPTY),
    (Rule.LOGIN, _Rules.is_login, Reason.UTILITY),
    (Rule.ACCOUNT, _Rules.is_for_account, Reason.UTILITY),
    (Rule.PASSWORD_RESET, _Rules.is_behind_login, Reason.UTILITY),
    (Rule.SETTINGS, _Rules.is_settings, Reason.UTILITY),
    (Rule.SEARCH, _Rules.is_search, Reason.VARIANT),
    (Rule.FORM, _Rules.is_repeated_form, Reason.REPEATED_FORM),
]


def left_out_alone(learned: Learned, pages: Flags) -> Iterator[tuple[int, Rule, Reason]]:
    """Soft 404s come last, and replace any other reason."""
    rules = _Rules(learned)
    soft_404s = Soft404s(learned.site)
    for page in learned.site.pages(ids_of(pages)):
        soft_404s.consider(page)
        for rule, test, reason in _RULES:
            if test(rules, page):
                yield page.url_id, rule, reason
                break
    yield from ((url_id, Rule.SOFT_404, Reason.SOFT_404) for url_id in soft_404s.found())
