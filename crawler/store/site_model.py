"""What was learned of a site's templates, apart from its columns by URL id."""

from collections.abc import Sequence

from crawler.model import Record
from crawler.model.pages import Position
from crawler.model.verdicts import UrlFamily


class SiteModel(Record, frozen=True):
    """Part of the state format. It outlasts its crawl, so that the next gives the same names to the same types."""

    crawl: int = 0  # see `crawler.store.reuse.crawl_key`
    type_names: Sequence[str] = ("",)  # the first stands for none
    types: bytes = b""  # packed: for each URL id, a position in `type_names`
    frame_links: Sequence[dict[int, Position]] = ()  # by type, and then by target
    frame_keys: frozenset[int] = frozenset()  # of the blocks that are frame on any type
    families: Sequence[UrlFamily] = ()
    family: bytes = b""  # packed: for each URL id, its position in `families` plus one
    rules: bytes = b""  # for each URL id, a position in `RULES`
