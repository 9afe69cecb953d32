"""Which URLs are those of the old site in a migration, and where each is requested.

After launch, --moved-from https://old.example has https://old.example/a requested as it is. Before launch, --map
https://old.example=https://new.example has it requested as https://new.example/a.
"""

from collections.abc import Iterable

from crawler.config import Options, is_url, pairs
from crawler.fetch.config import typed_url
from crawler.web.urls import normalise, path_of, site_name


class OldSite:
    """It contains no URL unless --moved-from or --map is given.

    Where --moved-from names a file, `listed` are the origins of the URLs in it, and the old site is all of those hosts.
    """

    def __init__(self, start: str, options: Options, listed: Iterable[str] = ()) -> None:
        self._listed = {site_name(origin + "/"): origin + "/" for origin in listed}
        self._start = start
        maps = [(typed_url(old), typed_url(new)) for old, new in pairs(options.map)]
        self._maps = sorted(maps, key=lambda pair: -len(pair[0]))
        moved_from = options.moved_from or ""
        self._moved_from = typed_url(moved_from) if is_url(moved_from) else None

    @property
    def addresses(self) -> list[str]:
        """The old site's roots, which is where to look for its sitemaps."""
        return [self._moved_from] if self._moved_from else [*(old for old, _ in self._maps), *self._listed.values()]

    @property
    def root(self) -> str:
        """The URL against which a bare path in a list of old URLs is resolved."""
        if site_name(self._start) in self._listed and not self._maps:  # a move within one site
            return self._start
        return next(iter(self.addresses), self._start)

    def contains(self, url: str) -> bool:
        old = self._moved_from
        if old and site_name(url) == site_name(old):
            is_own_folder = site_name(old) == site_name(self._start) and old.endswith("/")
            return not is_own_folder or path_of(url).startswith(path_of(old))
        return self._mapped(url) is not None or (bool(self._listed) and site_name(url) in self._listed)

    def request_url(self, url: str) -> str:
        """Before launch, --map asks the new site for the old path."""
        return self._mapped(url) or url

    def _mapped(self, url: str) -> str | None:
        for old, new in self._maps:
            prefix = path_of(old).rstrip("/")
            rest = path_of(url).removeprefix(prefix)
            if site_name(url) == site_name(old) and path_of(url).startswith(prefix) and rest[:1] in ("", "/", "?"):
                return normalise(new.rstrip("/") + rest)
        return None
