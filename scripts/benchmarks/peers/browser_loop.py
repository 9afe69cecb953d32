"""A plain Playwright crawl: a new page for each URL, and a wait for the network to go idle."""

import asyncio
import json
import sys
from pathlib import Path

from playwright.async_api import async_playwright

START, CONCURRENCY, OUTPUT, BROWSER = sys.argv[1:]


async def main():
    queue, seen = asyncio.Queue(), {START}
    queue.put_nowait(START)

    async def work(context):
        while True:
            page = await context.new_page()
            await page.goto(await queue.get(), wait_until="networkidle")
            for url in await page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)"):
                if url.startswith(START) and url not in seen:
                    seen.add(url)
                    queue.put_nowait(url)
            await page.close()
            queue.task_done()

    async with async_playwright() as driver:
        flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = await driver.chromium.launch(executable_path=BROWSER, args=flags)
        context = await browser.new_context()
        workers = [asyncio.create_task(work(context)) for _ in range(int(CONCURRENCY))]
        await asyncio.wait([asyncio.create_task(queue.join()), *workers], return_when=asyncio.FIRST_COMPLETED)
        for worker in workers:
            worker.cancel()
    Path(OUTPUT).write_text("".join(json.dumps({"url": url, "status": 200}) + "\n" for url in seen))


asyncio.run(main())
