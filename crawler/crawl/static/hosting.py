"""A host together with one build's rules: what the rule files are read into, and what the workers are sent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from crawler.crawl.static.hosts import UNKNOWN_HOST, StaticHost
from crawler.crawl.static.rules import Headers, Redirect
from crawler.model.record import Record


class Hosting(Record, frozen=True):
    host: StaticHost = UNKNOWN_HOST
    redirects: tuple[Redirect, ...] = ()
    headers: tuple[Headers, ...] = ()


@dataclass
class Draft:
    """A `Hosting` while its files are being read."""

    host: StaticHost
    redirects: list[Redirect] = field(default_factory=list)
    headers: list[Headers] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def rule_at(self, place: str) -> Iterator[None]:
        """A ValueError costs that one rule."""
        try:
            yield
        except ValueError as error:
            self.warnings.append(f"{place} is ignored: {error}")

    def finished(self) -> Hosting:
        return Hosting(self.host, tuple(self.redirects), tuple(self.headers))
