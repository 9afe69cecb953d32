"""The guard's rules: publishing never makes the sitemaps much worse unless somebody says so with --force.

Losses are counted URL by URL against a baseline, so that new URLs hide none. The baseline is what the sitemaps listed
a week ago, which catches a slow decay too. It is kept as one time for each URL, `guarded_since`:

    the URL                                    its time
    is in the first sitemaps, or forced ones   LONG_AGO, so that it counts at once
    is added later                             then, so that it counts once it has stayed for a week
    leaves before it counts                    0: a night of junk never becomes the baseline
    leaves after that                          stays for a week, in which the loss adds to later ones
    moves to a new URL                         passes to that URL

For example, a site of 100 URLs loses 15 on Monday, and that is published. On Tuesday it loses 15 more and gains 200.
That is 30 of the baseline's 100, over the 20% of --max-loss, so Tuesday's sitemaps are refused.

Each rule gives a `Refusal`, or None. Nothing here reads a file or the store: `crawler.publish.review` does that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crawler import limits
from crawler.columns import Codes, Flags, Numbers
from crawler.model.verdicts import REASONS
from crawler.summary.record import RefusalKind

LONG_AGO = 1  # the earliest time, since 0 is none
# Half a day short of the week, so that a scheduler's drift does not decide which run is the oldest.
_WINDOW = limits.GRACE - limits.DAY // 2
# The sizes are judgements. Lower ones stop ordinary edits until somebody gives --force; higher ones let damage through.
_FEW_URLS = 10  # a small site can retire this many at once, though that is over 20%. It may not lose most of its URLs
_FEWEST_URLS = 3  # a site of three pages can drop two
_LARGE_SECTION = 100  # a smaller section, such as a season's offers, may go as a whole
_GROWTH_FACTOR = 3  # spam and traps multiply a site, where its owner adds to it
_GROWTH_URLS = 500  # a young site can triple by its owner's work, but seldom by this many pages in one run
_NAMED_REASONS = 3  # more would not fit in a line


class Refusal(NamedTuple):
    kind: RefusalKind
    text: str  # a clause about the new sitemaps, such as "they would be empty"


class Moves(NamedTuple):
    """Pages that have a new address, as two arrays of URL ids."""

    old: Numbers
    new: Numbers


class Groups(NamedTuple):
    names: Sequence[str]
    of_url: Numbers  # a position in `names`


def baseline(guarded_since: Numbers, listed: Flags, removed_at: Numbers, now: int) -> Flags:
    """The URLs of the oldest sitemaps of the last week."""
    start = now - _WINDOW
    return (guarded_since > 0) & (guarded_since <= start) & (listed | (removed_at > start))


def next_guarded_since(counted: Flags, guarded_since: Numbers, listed: Flags, moves: Moves, now: int) -> Numbers:
    """The column for sitemaps that list `listed`. `counted` is the baseline without the URLs that left for no loss."""
    since = np.where(counted | listed, guarded_since, 0).astype(np.uint32)
    since[moves.new] = guarded_since[moves.old]
    since[listed & (since == 0)] = now
    return since


def find_moves(left: Flags, successor: Numbers, arrivals: Flags) -> Moves:
    """The URLs that left and now lead to one of `arrivals`. Of many that lead to one page, only one has moved."""
    old = np.flatnonzero(left).astype(np.uint32)
    new = old
    for _ in range(limits.HOPS):
        new = np.where(arrivals[new], new, successor[new])
    arrived = arrivals[new]
    new, first = np.unique(new[arrived], return_index=True)
    return Moves(old[arrived][first], new)


def is_collapse(lost: int, total: int, max_loss: float) -> bool:
    matters = lost > _FEW_URLS or (lost >= _FEWEST_URLS and lost * 2 > total)
    return matters and lost * 100 > total * max_loss


def collapse(lost: int, total: int, source: str, max_loss: float) -> Refusal | None:
    if not is_collapse(lost, total, max_loss):
        return None
    return Refusal(RefusalKind.LOSS, f"they lack {lost:,} of the {total:,} URLs {source}")


def _tally(groups: Groups, counted: Flags, lost: Flags) -> list[tuple[str, int, int]]:
    """The name, losses and size of each group that has a name."""
    sizes, losses = (np.bincount(groups.of_url[each], minlength=len(groups.names)) for each in (counted, lost))
    return [row for row in zip(groups.names, losses.tolist(), sizes.tolist()) if row[0]]


def host_collapse(hosts: Groups, counted: Flags, lost: Flags, max_loss: float) -> Refusal | None:
    for host, losses, size in _tally(hosts, counted, lost):
        if refusal := collapse(losses, size, f"published for {host}", max_loss):
            return refusal
    return None


def section_collapse(sections: Groups, counted: Flags, lost: Flags, max_loss: float) -> Refusal | None:
    for section, losses, size in _tally(sections, counted, lost):
        lost_half = size >= _LARGE_SECTION and losses * 2 >= size
        if lost_half and (refusal := collapse(losses, size, f"published in the section {section}", max_loss)):
            return refusal
    return None


def explosion(before: int, after: int, unlisted: int) -> Refusal | None:
    """`unlisted` counts the new URLs that the site's own sitemaps lack, as injected spam and traps do."""
    if not before or after <= before * _GROWTH_FACTOR or unlisted <= _GROWTH_URLS:
        return None
    grew = f"they grew from {before:,} to {after:,} URLs"
    return Refusal(RefusalKind.EXPLOSION, f"{grew}, and {unlisted:,} of the new ones are in no sitemap of the site")


def outage(failing: int, checked: int, published: int) -> Refusal | None:
    """Grace keeps failing pages listed, so the sitemaps alone would not show it. A limit may leave few checked."""
    if failing * 2 > published or (failing > _FEW_URLS and failing * 2 > checked):
        text = f"{failing:,} of the {checked:,} published pages that were checked are failing"
        return Refusal(RefusalKind.OUTAGE, text)
    return None


def with_main_reasons(refusal: Refusal, reasons: Codes) -> Refusal:
    """Adds the commonest of the reasons for which URLs were left out."""
    counts = np.bincount(reasons, minlength=len(REASONS))
    commonest = [code for code in np.argsort(-counts, kind="stable").tolist() if counts[code] and REASONS[code]]
    text = ", ".join(f"{counts[code]:,} {REASONS[code]}" for code in commonest[:_NAMED_REASONS])
    return refusal._replace(text=f"{refusal.text} (left out: {text})") if text else refusal
