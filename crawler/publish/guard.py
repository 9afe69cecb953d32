"""The collapse guard: publishing never makes things much worse unless somebody says so."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from crawler import limits
from crawler.model.verdicts import Reason
from crawler.store.published import SizeBaseline

_FEW_URLS = 10
_LARGE_SECTION = 100


def standing(peaks: Sequence[SizeBaseline], now: int) -> list[SizeBaseline]:
    """The sizes of the last 7 days. The published set's own counts however old it is."""
    return [peak for peak in peaks if now - peak.time <= limits.GRACE or peak is peaks[-1]]


def extended(peaks: Sequence[SizeBaseline], new: SizeBaseline) -> tuple[SizeBaseline, ...]:
    """Without the sizes that can no longer be the peak, so that hourly runs do not pile them up."""

    def outdone(peak: SizeBaseline) -> bool:
        return peak.total <= new.total and all(new.sections.get(name, 0) >= n for name, n in peak.sections.items())

    return (*(peak for peak in peaks if new.time - peak.time <= limits.GRACE and not outdone(peak)), new)


def main_reasons(reasons: Iterable[Reason | None]) -> str:
    counts = Counter(reason for reason in reasons if reason)
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.most_common(3))


def collapse(total: int, sections: Mapping[str, int], peaks: Sequence[SizeBaseline], max_loss: float) -> str | None:
    """How the new set has collapsed, if it has."""
    most = max((peak.total for peak in peaks), default=0)
    if most - total > max(_FEW_URLS, most * max_loss / 100):
        return f"it has {total:,} URLs, {1 - total / most:.0%} fewer than the {most:,} published before"
    for peak in peaks:
        for name, before in peak.sections.items():
            lost = before - sections.get(name, 0)
            if before >= _LARGE_SECTION and lost * 2 >= before and lost * 100 > before * max_loss:
                return f"its section {name} fell from {before:,} to {before - lost:,} URLs"
    return None
