"""365 daily runs into one folder, with 1% of the pages replaced and 1% edited each day. The state must level off."""

import random
import tempfile
import time
from pathlib import Path

from crawler import api
from crawler.limits import DAY
from loopback import Site, page, word
from results import entries

PAGES = 500
chance, real_time = random.Random(1), time.time
texts = {f"/{'abc'[n % 3]}/{word(n)}": word(n) for n in range(PAGES)}
sizes = {}

with tempfile.TemporaryDirectory() as folder, Site({}) as site:
    out = Path(folder)
    for day in range(1, 366):
        time.time = lambda day=day: real_time() + day * DAY
        picked = chance.sample(sorted(texts), PAGES // 50)
        for path in picked[::2]:
            texts[path[:3] + word((day, path))] = texts.pop(path)
        texts |= {path: word((day, path)) for path in picked[1::2]}
        menu = list(texts)[:20]
        site.routes = {path: page(*menu, text=text, headers=(("ETag", f'"{text}"'),)) for path, text in texts.items()}
        site.routes["/"] = page(*texts)
        site.requests.clear()
        summary = api.crawl(site.url, api.Options(out=out, workers=1))
        assert summary.published and set(entries(out / "sitemaps")) == {site.origin + path for path in site.routes}
        assert day == 1 or (summary.change.added, summary.change.changed, summary.change.removed) == (5, 5, 5)
        sizes[day] = sum(path.stat().st_size for path in (out / "state").rglob("*") if path.is_file())
print("State after day", "; ".join(f"{day}: {sizes[day] / 1e6:.2f} MB" for day in (1, 30, 90, 180, 270, 365)))
assert sizes[365] < sizes[180] * 1.1
