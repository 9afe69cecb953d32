"""Runs of a site with no server, no worker and no report, for the rules that compare one run with the next.

Each route's answer goes through the real extractor into the real store. The audit, the guard and the swap are those of
a crawl. Only the requests, the frontier and the report are left out, so a run takes milliseconds.
"""

import time
from array import array
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

from crawler.config import Options
from crawler.crawl.frontier.responses import save
from crawler.crawl.start import extraction_options
from crawler.model.runs import Outcome, Run
from crawler.model.states import UrlState
from crawler.publish.guard import Refusal
from crawler.stages import publishing
from crawler.store.crawl import Crawl
from crawler.store.pages import Stamp
from crawler.store.published import PublishManifest
from crawler.store.runs import read_runs, write_runs
from crawler.store.sources import ListedFile, SitemapImport
from crawler.store.state import open_store
from crawler.web.extract import Extractor
from crawler.web.response import Response
from crawler.web.scope import Rules, Site
from loopback import plain, word
from results import entries

ORIGIN = "https://garden.example"
_SITE = Site((ORIGIN + "/",))


class Night(NamedTuple):
    refusal: Refusal | None
    problems: list[str]
    lastmods: dict[str, str | None]  # by path, in the sitemaps that are published after the run
    unsent: set[str]  # the paths that wait for IndexNow

    @property
    def listed(self):
        return set(self.lastmods)


class OfflineSite:
    """`routes` are as for a loopback site. `sitemap` has the paths that the site's own sitemap lists."""

    def __init__(self, out, routes, sitemap=()):
        self.out, self.routes, self.sitemap = out, dict(routes), sitemap
        self.clock = lambda: time.time()  # for its Date header

    def crawl(self, **options):
        options = Options(out=self.out, **options)
        with open_store(self.out, create=True) as store:
            store.set_clock(int(self.clock()))
            return _publish(store, self._read(store, options), options, rebuilt=False)

    def build(self, **options):
        with open_store(self.out) as store:
            store.set_clock()
            return _publish(store, store.crawl.get(), Options(out=self.out, **options), rebuilt=True)

    def _read(self, store, options):
        """Every URL that links, the sitemap or the published sitemaps lead to, up to --max-pages."""
        number = previous.number + 1 if (previous := store.crawl.get()) else 1
        now, recipe = store.clock.now(), extraction_options(options)
        extractor = Extractor(_SITE, recipe)
        start, *listed = store.urls.intern([ORIGIN + path for path in ("/", *self.sitemap)])
        store.listed.clear()
        dates = array("I", [0] * len(listed))
        store.listed.add(ListedFile(ORIGIN + "/sitemap.xml", False, array("I", listed), dates, array("I")))
        placement = array("I", (store.manifest.get() or PublishManifest()).placement)
        queue, states = [start, *listed, *(url_id for url_id, file in enumerate(placement) if file)], {}
        for url_id in queue:
            if url_id in states:
                continue
            states[url_id] = UrlState.LIMIT
            if not options.max_pages or len(states) <= options.max_pages:
                ((_, url, before),) = store.pages.stored([url_id])
                reading = extractor.read(url, self._response(url.removeprefix(ORIGIN)), self.clock())
                _, links = save(store, url_id, Stamp(number, now, 0), reading, before)
                states[url_id] = UrlState.FETCHED
                queue += links.follow
        store.states.put(bytes(states.get(url_id, UrlState.UNSEEN) for url_id in range(store.urls.size)))
        return Crawl(
            number, ORIGIN, 0, now, Rules(_SITE), recipe, {}, start,
            listing=SitemapImport(), notifies=True, public=True, ended=now,
        )  # fmt: skip

    def _response(self, path):
        answer = self.routes.get(path) or plain("not found", 404)
        body = (answer := answer(None) if callable(answer) else answer).body
        if isinstance(body, str):
            body = body.replace("{site}", ORIGIN).replace("{word}", word(path)).encode()
        headers = [("content-type", answer.type), *((name.lower(), value) for name, value in answer.headers)]
        return Response(answer.status, headers, body)


def _publish(store, crawl, options, *, rebuilt):
    def no_report(database, store, audit, findings, proposal):
        published = not (proposal.refusal or options.dry_run)
        return nullcontext(SimpleNamespace(published=published, refusal=proposal.refusal))

    with (
        mock.patch.multiple(publishing, staged_results=no_report, writer_database=lambda _: None),
        mock.patch("os.fsync"),
    ):
        summary, problems = publishing.audit_and_publish(
            store, crawl, options, crawl.number, mock.Mock(), rebuilt=rebuilt
        )
        if not rebuilt:
            outcome = Outcome.PUBLISHED if summary.published else Outcome.REFUSED
            write_runs(store.out, [*read_runs(store.out), Run(run=crawl.number, outcome=outcome, started="")])
    folder = Path(options.publish_dir or store.out / "sitemaps")
    published = entries(folder) if (folder / "sitemap.xml").exists() else {}
    return Night(
        summary.refusal,
        problems,
        {url.removeprefix(ORIGIN): element.findtext("{*}lastmod") for url, (_, element) in published.items()},
        {url.removeprefix(ORIGIN) for url in store.unsent.below(ORIGIN, 1000)},
    )
