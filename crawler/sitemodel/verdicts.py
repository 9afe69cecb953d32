"""One verdict for each family, by the first rule that most of its sampled members meet.

Families are tried from the smallest up, so of two that show the same, the one with fewer URLs joins the sitemap. This
repeats until none joins. Pagination that the others then make needless, as items do a listing of their full texts,
leaves again.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from crawler.model.verdicts import Reason, Rule
from crawler.sitemodel.census import name_of
from crawler.sitemodel.evidence import PLAIN, Holders, Inlinks, Learned, Member
from crawler.sitemodel.families import MANY, Family, Kind
from crawler.sitemodel.site import Page
from crawler.web.blocks import COMMON, SENTENCE, SUBSTANTIAL, is_picture

_STOCK = 5  # sampled members with one name and wording
AN_ARTICLE = 400  # own letters. A page with this many is no mere form or list of results


def stock_key(page: Page) -> tuple[str, int] | None:
    """Equal for pages that differ only in numbers. A price or a picture is more than that."""
    prints = page.data.prints
    return None if prints.prices or prints.exact != prints.content else (name_of(page), prints.wording)


class Verdict(NamedTuple):
    rule: Rule
    reason: Reason | None  # None for content
    evidence: str


class Sample:
    """A family's sampled members, apart from those that are only their base again."""

    def __init__(self, learned: Learned, family: Family, members: list[Member], inlinks: Inlinks) -> None:
        facts = learned.site.facts
        self.learned = learned
        self.family = family
        self.inlinks = inlinks
        self.size = len(members)
        self.members = [member for member in members if not member.is_base_again]
        held = family.ids[facts.held[family.ids]]
        self.is_endless = bool((inlinks.from_own_family[held] & ~inlinks.from_listed(held)).any())
        self.is_linked_from_plain = bool(inlinks.from_listed(family.ids).any())
        alike = Counter(stock_key(member.page) for member in self.members)
        # What many members say word for word, such as "This ad was deleted".
        self.stock_answers = {answer for answer, count in alike.items() if answer and count >= _STOCK}
        self.are_later_pages = family.is_paging and any(member.base for member in self.members)
        self._names = Counter(member.name for member in self.members)
        self._words = Counter(member.words for member in self.members)
        self._prose = Counter(member.traits.prose for member in self.members)
        self._figures = Counter(member.traits.figures for member in self.members)

    @cached_property
    def are_several_to_an_owner(self) -> bool:
        """A page has one form to mail it and one history, but a hub has many tags."""
        return len(self.members) >= 2 * len({member.owner for member in self.members} - {0})

    def has_own_words(self, member: Member) -> bool:
        return self._words[member.words] < COMMON and not member.has_name_of_owner

    def has_own_name(self, member: Member) -> bool:
        """Numbers count here, as in "Minutes 2019"."""
        return self._names[member.name] == 1 and not (member.base and member.name == name_of(member.base))

    def shares_prose(self, member: Member) -> bool:
        return self._prose[member.traits.prose] >= COMMON

    def has_own_figures(self, member: Member) -> bool:
        return self._figures[member.traits.figures] == 1

    def is_in_menu(self, member: Member) -> bool:
        """The frame links to it, or the start page does and is not its base."""
        start = self.learned.site.facts.start
        parent, base = (page.url_id if page else 0 for page in (member.parent, member.base))
        return member.url_id in self.learned.menu or parent == start != base


class _Trial:
    """A sample against the families that are listed so far. Each rule gives the members that meet it."""

    def __init__(self, sample: Sample, holders: Holders, listed: Collection[int]) -> None:
        self._sample = sample
        self._family = sample.family
        self._members = sample.members
        self._holders = holders
        self._listed = listed
        self._own = {member: member.own_letters(holders, listed) for member in sample.members}
        self._is_linked = sample.is_linked_from_plain or any(
            family in listed for family in sample.inlinks.from_families.get(sample.family.number, ())
        )

    def _where(self, test: Callable[[Member], object], *, given: object = True) -> list[Member]:
        return [member for member in self._members if test(member)] if given else []

    def _extends_a_view(self, member: Member) -> bool:
        learned, base = self._sample.learned, member.base
        if not base or not learned.site.facts.indexable[base.url_id]:
            return False
        return int(learned.families.column[base.url_id]) not in self._listed

    def _is_new(self, member: Member) -> bool:
        """Whether it may be listed without a sentence of its own."""
        is_copy = bool(member.sentences) and self._holders.is_listed(member.page.data.prints.wording, self._listed)
        return not (is_copy or self._sample.is_endless or self._extends_a_view(member))

    def _is_item(self, member: Member) -> bool:
        """An item may be reached through views alone, such as pagination. A list or a bare title may not."""
        return not member.lists and not (self._sample.has_own_words(member) and self._sample.shares_prose(member))

    def _is_in_pager(self, member: Member) -> bool:
        """Only its pager links to /blog/2, and perhaps a translation. Pages all over the site link to /item/2."""
        return self._family.kind is Kind.QUERY or bool(self._sample.inlinks.from_others[member.url_id] < COMMON)

    def _is_in_chain(self, member: Member) -> bool:
        """With no base to be page one, a later page is one that only its neighbours link to."""
        return not member.base and not self._sample.inlinks.from_outside[member.url_id]

    def _has_free_name(self, member: Member) -> bool:
        return not self._holders.is_listed(member.name_key, self._listed)

    def in_site_sitemap(self) -> list[Member]:
        return self._where(lambda member: self._sample.learned.site.facts.vouched[member.url_id])

    def searches(self) -> list[Member]:
        return self._where(
            lambda member: member.traits.is_search and (member.is_teasers or self._own[member] < AN_ARTICLE)
        )

    def forms(self) -> list[Member]:
        def is_form(member: Member) -> bool:
            is_added = member.page.data.form and not (member.base and member.base.data.form)
            is_item = self._sample.are_several_to_an_owner and self._sample.has_own_figures(member)
            has_text = self._own[member] >= SUBSTANTIAL and not all(map(is_picture, member.sentences))
            return is_added and not is_item and not has_text

        return self._where(is_form, given=len(self._family.ids) >= MANY or not self._where(self._sample.has_own_words))

    def attachments(self) -> list[Member]:
        return self._where(lambda member: not member.base and member.shows_only_pictures_of_parent)

    def revisions(self) -> list[Member]:
        def has_other_pages_name(member: Member) -> bool:
            return member.has_telling_name and (member.is_named_after(member.base) or not self._has_free_name(member))

        return self._where(has_other_pages_name, given=not self._is_linked)

    def later_pages_of_a_listing(self) -> list[Member]:
        def lists_more(member: Member) -> bool:
            is_next = member.is_named_after(member.base) or member.lists_what_base_lists or self._is_in_chain(member)
            is_next = is_next and (self._family.kind is Kind.QUERY or member.lists_what_base_lists)
            says_nothing = self._own[member] < SUBSTANTIAL or member.is_teasers
            is_item = self._sample.has_own_words(member)
            is_item |= not member.base and self._sample.has_own_name(member) and not member.traits.has_teasers
            return is_next and self._is_in_pager(member) and bool(member.new_items) and says_nothing and not is_item

        return self._where(lists_more, given=self._family.is_paging)

    def with_own_content(self) -> list[Member]:
        return self._where(lambda member: self._own[member] >= SENTENCE, given=sum(self._own.values()) >= SUBSTANTIAL)

    def with_own_title(self) -> list[Member]:
        def has_own_title(member: Member) -> bool:
            if self._family.kind is Kind.SUFFIX:
                return member.adds_to_name and not (member.repeats_base and member.has_links_of_base)
            is_reached = self._is_item(member) or (self._is_linked and not self._extends_a_view(member))
            return is_reached and self._sample.has_own_words(member) and self._has_free_name(member)

        return self._where(has_own_title)

    def later_pages_of_a_text(self) -> list[Member]:
        def goes_on(member: Member) -> bool:
            is_next = member.is_named_after(member.base) and member.base_has_own_text(self._holders)
            return is_next and not member.new_items and member.has_text_that_base_lacks and self._is_new(member)

        return self._where(goes_on, given=self._family.is_paging and self._is_linked)

    def in_menus(self) -> list[Member]:
        lists = Counter(frozenset(member.items) for member in self._members)

        def is_category(member: Member) -> bool:
            has_own_list = lists[frozenset(member.items)] == 1 and member.lists and not member.has_links_of_base
            return self._sample.is_in_menu(member) and has_own_list and not self._extends_a_view(member)

        categories = self._where(is_category, given=not self._sample.are_later_pages)
        return categories if len(categories) > 1 else []

    def variants(self) -> list[Member]:
        def is_variant(member: Member) -> bool:
            if not (member.base and member.has_links_of_base and member.is_named_after(member.base)):
                return False
            prices = member.page.data.prints.prices, member.base.data.prints.prices
            has_own_price = all(prices) and prices[0] != prices[1] and not self._is_a_setting
            is_named = member.names_its_choice and self._family.has_choices and member.repeats_base
            return (has_own_price or is_named) and not self._extends_a_view(member)

        return self._where(is_variant, given=self._is_linked and not self._sample.is_endless)

    @cached_property
    def _is_a_setting(self) -> bool:
        """A parameter that other page types take too, as a choice of currency is."""
        families = self._sample.learned.families.all
        return len({each.name.partition("?")[0] for each in families if each.names == self._family.names}) > 1

    def records(self) -> list[Member]:
        def is_record(member: Member) -> bool:
            if member.repeats_base or member.lists_what_base_lists or not self._is_new(member):
                return False
            if self._sample.has_own_name(member) and self._has_free_name(member):
                return self._is_linked or self._is_item(member)
            has_site_name = not member.base or member.words <= self._sample.learned.census.site_words
            has_site_name |= member.base is not None and member.base.url_id == self._sample.learned.site.facts.start
            is_data = not member.lists and not member.repeats(self._holders, self._listed)
            return has_site_name and is_data and self._sample.has_own_figures(member)

        is_lone = len(self._family.ids) < COMMON and not any(member.base for member in self._members)
        return self._where(is_record, given=self._sample.are_several_to_an_owner or is_lone)

    def later_pages_with_items_or_nothing(self) -> list[Member]:
        """A pager may go on past the last item, through pages that all say the same."""

        def is_empty(member: Member) -> bool:
            is_next = member.is_named_after(member.base) or self._is_in_chain(member)
            has_neighbour = self._sample.inlinks.from_own_family[member.url_id] or not member.has_text_that_base_lacks
            is_in_pager = has_neighbour and self._is_in_pager(member)
            says_nothing = not member.has_text_that_base_lacks or self._sample.shares_prose(member)
            return bool(is_next and is_in_pager and says_nothing and not self._own[member])

        return list({*self.later_pages_of_a_listing(), *self._where(is_empty, given=self._family.is_paging)})


# The evidence completes "17 of 20 sampled URLs ...". A rule with no reason lists the family.
_RULES: list[tuple[Rule, Callable[[_Trial], list[Member]], Reason | None, str]] = [
    (Rule.SITE_SITEMAP, _Trial.in_site_sitemap, None, "are in the site's own sitemap"),
    (Rule.SEARCH, _Trial.searches, Reason.VARIANT, "show a part of their address in a search box"),
    (Rule.FORM, _Trial.forms, Reason.REPEATED_FORM, "are a form with no text of their own"),
    (Rule.ATTACHMENT, _Trial.attachments, Reason.VARIANT, "show only a picture of the page that links to them"),
    (Rule.REVISION, _Trial.revisions, Reason.VARIANT, "have another page's title, and no listed page links to them"),
    (Rule.PAGINATION, _Trial.later_pages_of_a_listing, Reason.PAGINATION, "only list further items"),
    (Rule.OWN_CONTENT, _Trial.with_own_content, None, "show text or pictures that no other listed URL has"),
    (Rule.OWN_TITLE, _Trial.with_own_title, None, "have a title of their own"),
    (Rule.CONTINUATION, _Trial.later_pages_of_a_text, None, "go on with the text of their first page"),
    (Rule.MENU, _Trial.in_menus, None, "are in the site's menus, each with a list of its own"),
    (Rule.PRODUCT_VARIANT, _Trial.variants, None, "have a price of their own, or name their option in their title"),
    (Rule.RECORD, _Trial.records, None, "differ in their names or figures, and repeat no other page"),
    (Rule.PAGINATION, _Trial.later_pages_with_items_or_nothing, Reason.PAGINATION, "list further items, or nothing"),
]
# Numbered paths are listed like any other path, unless they are pagination.
_RULES_FOR_NUMBERED = [row for row in _RULES if row[0] in (Rule.SITE_SITEMAP, Rule.PAGINATION)]


def _verdict(sample: Sample, holders: Holders, listed: Collection[int]) -> Verdict:
    total = len(sample.members)
    is_numbered = sample.family.kind is Kind.NUMBERED
    trial = _Trial(sample, holders, listed)
    for rule, test, reason, words in _RULES_FOR_NUMBERED if is_numbered else _RULES:
        count = len(test(trial))
        voters = total
        if rule is Rule.OWN_CONTENT and count >= COMMON:
            voters -= sum(stock_key(member.page) in sample.stock_answers for member in sample.members)
        # Losing a page is worse than listing a view, so a tie lists the family.
        if count and (2 * count > voters or (2 * count == voters and not reason)):
            if test is _Trial.later_pages_with_items_or_nothing and sample.is_endless:
                return Verdict(Rule.TRAP, Reason.TRAP, f"most of {total} sampled URLs are empty, and lead on and on")
            return Verdict(rule, reason, f"{count} of {total} sampled URLs {words}")
    if is_numbered and total:
        return Verdict(Rule.PLAIN_PATH, None, "they are plain paths, and no later pages of a listing")
    reason = Reason.PAGINATION if sample.are_later_pages else Reason.VARIANT
    if not sample.size:
        return Verdict(Rule.NOTHING_NEW, Reason.VARIANT, "none that was fetched is a page that can be indexed")
    what = "show nothing that listed URLs lack" if total else "are the same page as the URL that they extend"
    return Verdict(Rule.NOTHING_NEW, reason, f"{'most' if total else 'all'} of {sample.size} sampled URLs {what}")


def decide(samples: Iterable[Sample], holders: Holders) -> dict[Family, Verdict]:
    in_order = sorted(samples, key=_fewest_first)
    verdicts: dict[Family, Verdict] = {}
    listed = {PLAIN}
    has_grown = True
    while has_grown:
        has_grown = False
        for sample in in_order:
            if sample.family.number not in listed:
                verdicts[sample.family] = verdict = _verdict(sample, holders, listed)
                if not verdict.reason:
                    listed.add(sample.family.number)
                    has_grown = True
    for sample in in_order:
        if sample.are_later_pages and verdicts[sample.family].rule is Rule.OWN_CONTENT:
            others = listed - {sample.family.number}
            verdict = _verdict(sample, holders, others)
            if verdict.rule is Rule.PAGINATION:
                verdicts[sample.family], listed = verdict, others
    return verdicts


def _fewest_first(sample: Sample) -> tuple[bool, int, int, int, str]:
    """Of two families of one size, the one that is nearer to the start page and has more links wins.

    A family with one URL for each page of another comes last. It is that page's print view, however few it needs.
    """
    facts, ids = sample.learned.site.facts, sample.family.ids
    depths = facts.depth[ids].astype("uint32")  # which turns -1, for no path, into the most
    is_one_for_each = not (sample.are_several_to_an_owner or sample.are_later_pages) and len(sample.members) > 1
    return is_one_for_each, len(ids), int(depths.min()), -int(facts.inlinks[ids].sum()), sample.family.name
