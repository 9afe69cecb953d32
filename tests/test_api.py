"""The Python API inside a caller's event loop."""

import asyncio

import pytest

from crawler import api
from loopback import hub, page


def test_two_crawls_run_side_by_side(serve, tmp_path):
    sites, stages = [serve(hub(["/a"])), serve(hub(["/a", "/b"]))], set()

    async def both():
        return await asyncio.gather(*(
            api.crawl_async(site.url, api.Options(out=tmp_path / str(n)), on_progress=lambda at: stages.add(at.stage))
            for n, site in enumerate(sites)
        ))  # fmt: skip

    assert [summary.included for summary in asyncio.run(both())] == [2, 3] and "crawling" in stages


def test_a_cancelled_crawl_frees_its_folder(serve, out):
    site = serve({"/": page("/held"), "/held": lambda _: site.closing.wait() and None})

    async def cancelled_and_again():
        job = asyncio.create_task(api.crawl_async(site.url, api.Options(out=out)))
        while not site.asked("/held"):
            await asyncio.sleep(0.01)
        job.cancel()
        with pytest.raises(asyncio.CancelledError):
            await job
        site.routes["/held"] = page()
        return await api.crawl_async(site.url, api.Options(out=out))

    assert asyncio.run(cancelled_and_again()).included == 2


def test_the_blocking_form_refuses_a_running_loop():
    async def blocking():
        api.crawl("http://127.0.0.1/")

    with pytest.raises(api.UsageError, match="async form"):
        asyncio.run(blocking())


def test_options_are_checked_and_keep_secrets_out_of_sight():
    with pytest.raises(api.UsageError, match="--concurrency 0"):
        api.Options(concurrency=0)
    assert "hunter2" not in repr(api.Options(basic_auth="ann:hunter2"))
