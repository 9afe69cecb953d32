"""The URLs that leave the sitemaps because a release judges them better, and not because the site has changed.

They are no loss to the guard. Each needs evidence, since a site can also break on the night of an upgrade:

| Reason                            | Evidence                                                              |
|-----------------------------------|-----------------------------------------------------------------------|
| action                            | its address is such that it is never requested                        |
| one that the content rule gives   | the page is unchanged since it was published                          |
| the same, for a URL not requested | so are the pages that were requested, from which the verdict is drawn |
| private                           | the page is unchanged, and was never requested as a visitor before    |
"""

import numpy as np

from crawler.audit.result import Audit, Flags, code_of, ids_of
from crawler.audit.unchanged import unchanged_since_published
from crawler.model.verdicts import LOW_VALUE, Reason
from crawler.publish import guard
from crawler.store.published import PublishManifest
from crawler.store.state import Store

_BY_CONTENT = [code_of(reason) for reason in (*LOW_VALUE, Reason.DUPLICATE, Reason.SOFT_404)]
_FIRST_TO_SEE_PRIVATE = 2  # earlier versions of the extractor did not request a page without the login too


def rejudged_among(store: Store, audit: Audit, before: PublishManifest, leaving: Flags) -> Flags:
    """`leaving` marks the URLs that an earlier release listed, and that this one leaves out at first sight."""
    reason, fetched = audit.columns.reason, audit.columns.fetched
    by_content = leaving & np.isin(reason, _BY_CONTENT)
    private = leaving & (reason == code_of(Reason.PRIVATE)) & (before.rules_version < _FIRST_TO_SEE_PRIVATE)
    sample = by_content & fetched
    rejudged = unchanged_since_published(store, audit.crawl, before, sample | private)
    if not guard.is_collapse(int((sample & ~rejudged).sum()), int(sample.sum()), audit.options.max_loss):
        rejudged |= by_content & ~fetched
    for url_id, url in store.urls.each(ids_of(leaving & (reason == code_of(Reason.ACTION))).tolist()):
        rejudged[url_id] = audit.scope.crawl_block(url) is not None
    return rejudged
