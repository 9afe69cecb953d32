"""Copies: pages with the same title, main text and media.

Equal pages at unrelated addresses are left alone, since we cannot know which the owner wants. One of them is enough
where the addresses are spellings of one, where one lies below the other, where they are numbered as the permalinks of a
thread's posts are, where one is the start page, where there are many, or where a template gives many pages a second
address, as /print/7 is of /node/7.
"""

from collections import defaultdict
from collections.abc import Iterator

from crawler.sitemodel.addresses import last_name, plain_shape, without_numbers
from crawler.sitemodel.families import MANY
from crawler.sitemodel.site import CrawledSite
from crawler.web.languages import is_language
from crawler.web.urls import address_of, origin_of, path_of


def find_copies(site: CrawledSite, same: list[int]) -> dict[int, int]:
    """For each of some equal pages, the one that is listed for it, which may be itself. The best comes first."""
    facts = site.facts
    urls = {url_id: site.url(url_id) for url_id in same}
    versions = {url_id: url_id for url_id in same if _is_language_version(site, url_id, urls[url_id])}
    ids = [url_id for url_id in same if url_id not in versions]

    def preference(url_id: int) -> tuple[object, ...]:
        url = urls[url_id]
        clicks = facts.depth[url_id] if facts.depth[url_id] >= 0 else len(facts.depth)
        parameters = url.count("=") + ("?" in url)
        plainness = (0, 0) if len(ids) >= MANY else (last_name(url).isdigit(), len(url.partition("?")[0]))
        return url_id != facts.start, not facts.vouched[url_id], parameters, plainness, clicks, len(url), url

    ids.sort(key=preference)
    return (dict.fromkeys(ids, ids[0]) if len(ids) >= MANY else _few_copies(ids, urls, facts.start)) | versions


def _few_copies(best_first: list[int], urls: dict[int, str], start: int) -> dict[int, int]:
    if not best_first:
        return {}
    first = urls[best_first[0]]
    folder = address_of(first) + "/"
    series = defaultdict(list)
    for url_id in best_first:
        series[without_numbers(urls[url_id])].append(url_id)
    by_address: dict[str, int] = {}
    originals = {}
    for url_id in best_first:
        address = address_of(urls[url_id]) + "/"
        lies_below = address.startswith(folder) and (path_of(first) != "/" or best_first[0] == start)
        numbered = series[without_numbers(urls[url_id])]
        is_permalink = len(numbered) > 1 and best_first[0] not in numbered
        originals[url_id] = by_address.setdefault(folder if lies_below or is_permalink else address, url_id)
    return originals


def copies_by_template(site: CrawledSite, groups: list[set[int]]) -> Iterator[tuple[int, int]]:
    """Each copy with its original, which is the nearest to the start. Other hosts and languages are no such copies."""
    facts = site.facts
    by_shapes = defaultdict(list)
    for group in groups:
        ranked = (
            (not facts.vouched[each], facts.depth[each] % len(facts.depth), site.url(each), each) for each in group
        )
        (*_, first, original), *others = sorted(ranked, key=lambda row: (*row[:2], len(row[2]), row[2]))
        for *_, url, url_id in others:
            shapes = plain_shape(first), plain_shape(url)
            is_translation = any(is_language(shape.split("/")[1]) for shape in shapes) or site.language_versions(url_id)
            if shapes[0] != shapes[1] and origin_of(url) == origin_of(first) and not is_translation:
                by_shapes[shapes].append((url_id, original))
    return (copy for copies in by_shapes.values() if len(copies) >= MANY for copy in copies)


def _is_language_version(site: CrawledSite, url_id: int, url: str) -> bool:
    """Versions that hreflang joins may be word for word the same, and each must be listed."""
    versions = site.language_versions(url_id)
    return url in versions and len(versions) > 1
