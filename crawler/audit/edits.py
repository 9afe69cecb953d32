"""Which changed pages were edited. Most changes to a page's text are not: counters, rotating links, a new theme.

An edit happens to one page, while those happen to many at once. So each change is put in the first class below that
fits it, and is believed only while few pages have a change of that class. A block is a title, a text or a picture of
the main content (see `crawler.web.blocks`), and those of the site's frame do not count.

| Class   | What changed                                                    | Not believed if it happened to          |
|---------|-----------------------------------------------------------------|-----------------------------------------|
| DATED   | The page's own date advanced, or a document's Last-Modified     | most of a site of over 20 pages         |
| PROSE   | A long block came or went that did so on hardly any other page  | most of a site of over 100 pages        |
| PRICE   | A price, and no wording                                         | most of its folder, or of the site      |
| WORDING | Any other text, digits aside                                    | the same                                |
| MEDIA   | A picture or video of its own, or a document's ETag             | the same                                |
| UNKNOWN | The text, and the old version's blocks are not stored           | most of a folder of ten, or of the site |
| DIGITS  | Only digits, in a long block, and the page's own date stayed    | three pages                             |

For example, "Tip: water" becomes "Tip: prune". On one page of 30 that is an edit. On all 30 it is a rotating tip.
WORDING that comes or goes with links is no edit if it did so on another page too, as related posts do,
or if the links lead to the page's own views. A page that links to a new page has been edited in any case.

Long blocks that leave one page and come to another, such as quotes, rotate too. On a site that has those, PROSE needs
more blocks to come or go than do on most pages.
"""

from array import array
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from enum import IntEnum, auto
from itertools import filterfalse
from typing import NamedTuple

from crawler.audit.unchanged import is_same_response
from crawler.model.pages import ContentKind, Fingerprints, PageData, Traits
from crawler.web.blocks import (
    COMMON,
    LONG_BLOCKS,
    SENTENCE,
    TEXT_BLOCKS,
    blocks_of,
    is_picture,
    key_of_block,
    letters_of,
)

# These are judgements. Set too low, the first dates pages for a label or a counter, and the others miss real edits.
_SENTENCE = 30  # letters, or about six words. A block of this many is long
_A_LARGE_FOLDER = 10  # pages. Most of a smaller folder may well have been edited between two runs
_SMALL_SITE = 20  # pages. On a larger site, a new date on most of them is the time of a build
_LARGE_SITE = 100  # pages. On a larger site, nobody rewrites a sentence on most of them between two runs
_MOST_COUNTED = 500_000  # changed blocks. It bounds the memory that the redesign of a large site takes


class Kind(IntEnum):
    NONE = 0
    DIGITS = auto()
    UNKNOWN = auto()
    MEDIA = auto()
    WORDING = auto()
    PRICE = auto()
    PROSE = auto()
    DATED = auto()


class Change(NamedTuple):
    url_id: int
    folder: int  # any number that is equal for the pages of one folder
    before: PageData | None  # None if that version is no longer stored
    after: PageData
    frame: Container[int] = ()  # the keys of its blocks
    links_to_new_page: bool = False  # from outside the frame, to a page that the published sitemaps lack


class Edits(NamedTuple):
    ids: Sequence[int]
    churn: int  # if the text of most pages changed, how many


class _Survey(NamedTuple):
    """What happened to the site as a whole."""

    moved_blocks: Counter[int]  # on how many pages each long block came or went
    usual_swap: int  # where blocks rotate, how many come or go on most pages
    believes_dates: bool
    is_redesign: bool


def edits_among(changes: Callable[[], Iterable[Change]], folder_size: Callable[[int], int], pages: int) -> Edits:
    """`changes` is read twice, so that it need not fit in memory. `pages` counts all that were compared."""
    survey = _survey(changes(), pages)
    ids = {kind: array("I") for kind in Kind}
    folder_of = {kind: array("I") for kind in Kind}
    relinked: dict[int, bool] = {}  # whether the links are to its own views
    for change in changes():
        if kind := _kind_in(survey, change):
            if kind is Kind.WORDING and (traits := _relinked(change)):
                relinked[change.url_id] = traits[0].views != traits[1].views
            ids[kind].append(change.url_id)
            folder_of[kind].append(change.folder)
    edited = array("I")
    for kind in Kind:
        if _is_believed(kind, len(ids[kind]), pages):
            doubted = _folders_changed_at_once(kind, Counter(folder_of[kind]), folder_size)
            edited.extend(url_id for url_id, folder in zip(ids[kind], folder_of[kind]) if folder not in doubted)
    bars = {url_id for url_id, has_other_views in relinked.items() if has_other_views or len(relinked) > 1}
    reworded = sum(len(ids[kind]) for kind in (Kind.PROSE, Kind.WORDING, Kind.UNKNOWN))
    return Edits(
        array("I", filterfalse(bars.__contains__, edited)), reworded if _is_most(reworded, pages, _LARGE_SITE) else 0
    )


def _survey(changes: Iterable[Change], pages: int) -> _Survey:
    moved_blocks = Counter[int]()
    swaps = Counter[int]()
    came = set[int]()
    went = set[int]()
    redated = reworded = 0
    for change in changes:
        if len(moved_blocks) < _MOST_COUNTED:
            moved = _moved_sentences(change)
            moved_blocks.update(moved)
            came |= moved.intersection(blocks_of(change.after.prints))
            went |= moved.difference(blocks_of(change.after.prints))
            swaps[len(moved)] += 1
        redated += _is_redated(change)
        reworded += change.before is not None and change.before.prints.wording != change.after.prints.wording
    return _Survey(
        moved_blocks,
        usual_swap=swaps.most_common(1)[0][0] if len(came & went) >= COMMON else 0,
        believes_dates=not _is_most(redated, pages, _SMALL_SITE),
        is_redesign=_is_most(reworded, pages, _SMALL_SITE),
    )


def _kind_in(survey: _Survey, change: Change) -> Kind:
    if survey.believes_dates and _is_redated(change):
        return Kind.DATED
    kind = _kind_of(change, survey.moved_blocks)
    if kind is Kind.PROSE and change.before:
        # A new theme can bring a post's comments into its main content. The post's own date knows better.
        says_unedited = change.before.page_lastmod and not _is_redated(change)
        if 0 < len(_moved_sentences(change)) <= survey.usual_swap or (survey.is_redesign and says_unedited):
            return Kind.WORDING
    return kind


def _is_most(count: int, pages: int, smallest_site: int) -> bool:
    """On a smaller site, all pages may well have been edited in one sitting."""
    return pages > smallest_site and count * 2 > pages


def _is_believed(kind: Kind, count: int, pages: int) -> bool:
    if kind is Kind.DATED or count < COMMON:
        return True
    return kind is not Kind.DIGITS and not _is_most(count, pages, _LARGE_SITE if kind is Kind.PROSE else 0)


def _folders_changed_at_once(kind: Kind, changed: Counter[int], folder_size: Callable[[int], int]) -> set[int]:
    if kind in (Kind.DATED, Kind.PROSE):
        return set()
    fewest = _A_LARGE_FOLDER if kind is Kind.UNKNOWN else COMMON
    return {folder for folder, count in changed.items() if count >= fewest and count * 2 > folder_size(folder)}


def _is_redated(change: Change) -> bool:
    if not (before := change.before):
        return False
    if change.after.kind is ContentKind.DOCUMENT:
        return change.after.header_lastmod > before.header_lastmod > 0
    return change.after.page_lastmod > (before.page_lastmod or before.page_published) > 0


def _moved_sentences(change: Change) -> set[int]:
    """The long blocks that came or went."""
    if not (change.before and change.before.traits and change.after.traits):
        return set()
    moved = set(blocks_of(change.before.prints)).symmetric_difference(blocks_of(change.after.prints))
    return {block for block in moved if letters_of(block) >= _SENTENCE and key_of_block(block) not in change.frame}


def _kind_of(change: Change, moved_blocks: Counter[int]) -> Kind:
    if not change.before:
        return Kind.UNKNOWN
    before, after = change.before.prints, change.after.prints
    if change.after.kind is ContentKind.DOCUMENT:
        if before.content != after.content and before.content and after.content:
            return Kind.PROSE
        has_only_etags = before.exact and not (change.before.header_lastmod or change.after.header_lastmod)
        return Kind.MEDIA if has_only_etags else Kind.NONE
    if not before.blocks:  # only the hash of its whole text is known
        return Kind.UNKNOWN if before.content != after.content else Kind.NONE

    if not change.before.traits and change.after.traits:  # another release read it, and chose other blocks
        is_same = is_same_response(change.before, change.after, same_extraction=False)
        if before.wording != after.wording:
            return Kind.NONE if is_same and change.before.words != change.after.words else Kind.WORDING

    shortest = max(_safely_sampled(before), _safely_sampled(after))
    own_moved = any(
        letters_of(block) >= shortest and moved_blocks[block] < COMMON for block in _moved_sentences(change)
    )
    if before.content == after.content:
        return Kind.MEDIA if own_moved else Kind.NONE
    if before.wording != after.wording:
        return Kind.PROSE if own_moved else Kind.WORDING
    if before.prices != after.prices:
        return Kind.PRICE
    return Kind.DIGITS if own_moved and not change.after.page_lastmod else Kind.NONE


def _relinked(change: Change) -> tuple[Traits, Traits] | None:
    """The traits before and after, if links came or went, and none leads to a new page."""
    before, after = change.before, change.after
    if not (before and before.traits and after.traits) or change.links_to_new_page or before.title != after.title:
        return None
    return (before.traits, after.traits) if before.traits.link_letters != after.traits.link_letters else None


def _safely_sampled(prints: Fingerprints) -> int:
    """The letters that a block needs for its coming or going to show that its own text changed.

    Only a page's longest texts are blocks. Where it has more texts than that, a new banner pushes the shortest of them
    out of the sample, although that text is still on the page. So if the shortest sampled text has 80 letters, blocks
    of under 100 do not count. The margin of a quarter allows for several to be pushed out at once.
    """
    sizes = sorted(letters_of(block) for block in blocks_of(prints)[1:] if not is_picture(block))
    is_full = len(sizes) >= (LONG_BLOCKS if sizes and sizes[0] >= SENTENCE else TEXT_BLOCKS)
    return sizes[0] * 5 // 4 if is_full else 0
