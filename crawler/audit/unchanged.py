"""Which pages the site still serves as it did when they were published, whichever release read them then.

A release may find the main content in another way, and then its fingerprints differ although no page has changed. So
the response itself is evidence too. A page for which there is no evidence counts as changed.
"""

import numpy as np

from crawler.audit.responses import stored_pages
from crawler.columns import Flags, column_of, flags_at, ids_of
from crawler.model.pages import PageData
from crawler.store.crawl import Crawl
from crawler.store.published import PublishManifest
from crawler.store.state import Store


def selectors_of(crawl: Crawl) -> tuple[str, ...]:
    """The options by which the user chooses what the main content is."""
    recipe = crawl.recipe
    chosen = (recipe.content_selector or "", *recipe.ignore_selectors, "", *recipe.render)
    return chosen if recipe.content_selector or recipe.ignore_selectors or recipe.render else ()


def unchanged_since_published(store: Store, crawl: Crawl, manifest: PublishManifest, among: Flags) -> Flags:
    versions = column_of(manifest.content, np.uint64, len(among))
    same_extraction = manifest.content_key == crawl.recipe.content_key
    # A wrong selector empties pages whose responses are as they were.
    has_other_selectors = not same_extraction and manifest.selectors != selectors_of(crawl)

    def is_unchanged(url_id: int, page: PageData) -> bool:
        version = int(versions[url_id])
        if version == page.version:
            return True
        if not (published := store.pages.earlier(url_id, version)) or not published.prints.blocks:
            return version == page.prints.content  # a version without blocks is the hash of the page's text
        if published.prints.exact == page.prints.exact:
            return True
        is_read_alike = same_extraction and bool(published.traits) == bool(page.traits)
        return not has_other_selectors and is_same_response(published, page, same_extraction=is_read_alike)

    pages = stored_pages(store, ids_of(among & (versions > 0)))
    return flags_at((url_id for url_id, _, page in pages if is_unchanged(url_id, page)), len(among))


def is_same_response(before: PageData, after: PageData, *, same_extraction: bool) -> bool:
    """For two readings whose fingerprints differ. A rendered page has no `body_hash`, since its body says nothing.

    `same_extraction` says that both found the main content in the same way, so that their fingerprints can be believed.
    """
    if not (before.body_hash and after.body_hash):
        return False
    if before.body_hash == after.body_hash:
        return True
    if same_extraction:
        return False
    if before.shell and not after.shell:  # its content is streamed, which not every release puts in its place
        return (before.title, before.description) == (after.title, after.description)
    # A form's token or a script's nonce differs in every response, but hardly in length. A word has about six bytes,
    # so this allows for less than a tenth of the main text.
    has_same_size = abs(before.size - after.size) <= before.words // 2
    return has_same_size and (before.title, before.h1, before.description) == (after.title, after.h1, after.description)
