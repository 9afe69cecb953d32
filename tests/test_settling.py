"""When a rendered page is read: after all that it has put off, and in spite of all that never ends."""

import time

import pytest

import runs
from loopback import Answer, Site, page, plain

pytestmark = pytest.mark.usefixtures("chromium")

PRELUDE = """
const show = () => root.insertAdjacentHTML('beforeend', `<a href="${location.pathname}/end">end</a>`);
const after = (count, wait, then) => (count ? wait(() => after(count - 1, wait, then)) : then());
const onSight = (node, then, options) => new IntersectionObserver(([entry], observer) => {
    if (entry.isIntersecting) { observer.disconnect(); then(); }
}, options).observe(node);
const add = (height = 20) => root.appendChild(Object.assign(document.createElement('p'), {
    style: `height: ${height}px`, textContent: 'More.'}));
const spin = () => requestAnimationFrame(spin);
"""
PUT_OFF = {
    "frames": "after(100, requestAnimationFrame, show)",
    "awaited-frames": "(async (n) => { while (n--) await new Promise(requestAnimationFrame); show() })(40)",
    "fade": "const t = performance.now(), f = (at) => (at - t > 900 ? show() : requestAnimationFrame(f)); f(t)",
    "idle": "after(20, requestIdleCallback, () => requestIdleCallback((idle) => idle.timeRemaining() >= 0 && show()))",
    "cancelled": "let ok = true; cancelAnimationFrame(requestAnimationFrame(() => { ok = false }));"
    "after(9, requestAnimationFrame, () => ok && show())",
    "after-errors": "after(8, (next) => [() => { throw 1 }, next].forEach((f) => requestAnimationFrame(f)), show)",
    "beside-a-loop": "spin(); fetch('/api').then(() => setTimeout(() => after(30, requestAnimationFrame, show), 200))",
    "import": "import('/chunk.js').then(show)",
    "import-on-sight": "onSight(add(), () => import('/chunk.js?2').then(show))",
    "added-script": "requestIdleCallback(() => document.head.append("
    "Object.assign(document.createElement('script'), {src: '/chunk.js?3', onload: show})))",
    "style-sheet": "after(9, (onload) => document.head.append(Object.assign(document.createElement('link'),"
    "{rel: 'stylesheet', href: `/a.css?${Math.random()}`, onload})), () => import('/chunk.js').then(show))",
    "slices": "const {port1, port2} = new MessageChannel(), t = Date.now();"
    "(port1.onmessage = () => (Date.now() - t > 300 ? show() : port2.postMessage(0)))()",
    "worker": "new Worker(URL.createObjectURL(new Blob(['setTimeout(() => postMessage(1), 99)']))).onmessage = show",
    "slow-worker": "new Worker('/worker.js').onmessage = show",
    "database": "after(20, (next) => { indexedDB.open(Math.random()).onsuccess = next }, show)",
    "slow-database": "after(6, (next) => { indexedDB.open(Math.random()).onsuccess = next;"
    "for (const t = Date.now(); Date.now() - t < 450;); }, show)",
    "interval": "const id = setInterval(() => { clearInterval(id); show() }, 300)",
    "polling": "let ok; setTimeout(() => { ok = 1 }, 400); setInterval(() => ok-- === 1 && show(), 150)",
    "task": "scheduler.postTask(show, {delay: 300})",
    "visible": "if (document.visibilityState === 'visible' && document.hasFocus()) show()",
    "far-down": "add(300000); onSight(add(), show, {threshold: 1})",
    "below-a-full-window": "add().style.height = '100vh'; add(); onSight(add(), show)",
    "in-a-scrolling-box": "root.style = 'height: 100px; overflow: auto'; add(5000); onSight(add(), show)",
    "sight-and-fetch": "after(4, (next) => { add(20000); onSight(add(), () => fetch('/api').then(next)) }, show)",
    "many-sights": "let left = 40; for (let i = 0; i < 40; i++)"
    "fetch('/api').then(() => onSight(add(), () => --left || show()))",
    "measured": "add(5000); if (add().getBoundingClientRect().top < innerHeight) show()",
    "measured-by-the-root": "if (document.documentElement.clientHeight > 5000) show()",
    "resized": "new ResizeObserver((_, observer) => { observer.disconnect(); show() }).observe(add())",
    "address-on-sight": "onSight(add(), () => fetch('/api').then(() => { show(); history.pushState(0, '', '/2') }))",
}  # fmt: skip
ENDLESS = {
    "animation": "spin()",
    "ticking": "setInterval(add, 50)",
    "ticking-beside-a-database": "setInterval(() => { add(); indexedDB.open('a') }, 20)",
    "messages": "const {port1, port2} = new MessageChannel(); (port1.onmessage = () => port2.postMessage(0))()",
    "silent-worker": "new Worker(URL.createObjectURL(new Blob([''])))",
    "failed-and-silent-workers": "new Worker('/missing.js'); new Worker(URL.createObjectURL(new Blob([''])))",
    "idling": "after(Infinity, requestIdleCallback)",
    "scroll": "after(Infinity, (next) => onSight(add(), () => fetch('/api').then(next)))",
    "scroll-with-no-request": "after(Infinity, (next) => onSight(add(), next))",
    "filling-the-window": "const fill = () => add(900).getBoundingClientRect().top < innerHeight"
    "&& fetch('/api').then(fill); fill()",
    "scroll-while-in-view": "onSight(add(), () => after(Infinity, (next) => { add(); fetch('/api').then(next) }))",
}


def site_of(scripts):
    routes = {"/": page(*(f"/{name}" for name in scripts)), "/api": plain("x")}
    for query in ("", "?2", "?3"):
        routes[f"/chunk.js{query}"] = lambda _: time.sleep(0.4) or Answer("1", type="text/javascript")
    routes["/worker.js"] = lambda _: time.sleep(0.8) or Answer("setTimeout(postMessage, 99, 1)", type="text/javascript")
    for name, script in scripts.items():
        routes[f"/{name}"] = Answer(
            f"<!doctype html><h1>{{word}}</h1><div id=root></div><script>{PRELUDE}{script}</script>"
        )
        routes[f"/{name}/end"] = page()
    return routes


def test_what_a_page_has_put_off_is_read(publish):
    result = publish(site_of(PUT_OFF), render=True)
    assert [name for name in PUT_OFF if f"/{name}/end" not in result.listed] == []


def test_a_page_that_never_ends_is_read_all_the_same(serve, publish):
    """Were they cut off only by the timeout, the scrolls would make thousands of requests."""
    site = serve(site_of({name: f"show(); {script}" for name, script in ENDLESS.items()}))
    result = publish(site, render=True)
    assert [name for name in ENDLESS if f"/{name}/end" not in result.listed] == []
    assert 10 < len(site.asked("/api")) < 100


@pytest.fixture(scope="module")
def rendered(chromium, tmp_path_factory):
    """One crawl for three tests, since starting a browser is most of its cost. Gives the site and the result."""
    scripts = {
        "polling": f"show(); {ENDLESS['silent-worker']}; setInterval(() => fetch('/api'), 300)",
        "old": "onSight(add(), () => setTimeout(() => {"
        "history.replaceState(0, '', '/'); document.body.innerText = 'Home' }))",
        "prefetching": "onSight(add(), () => fetch('/next', {headers: {'Next-Router-Prefetch': 1}}).catch(show))",
    }
    with Site(site_of(scripts) | {"/next": plain("x")}) as site:
        return site, runs.publish(site, out=tmp_path_factory.mktemp("rendered"), render=True)


def test_polling_does_not_renew_the_wait_for_a_silent_worker(rendered):
    """Were it cut off only by the timeout, the page would poll a hundred times."""
    site, result = rendered
    assert "/polling/end" in result.listed and len(site.asked("/api")) < 50


def test_a_router_that_replaces_the_page_after_a_sighting_redirects(rendered):
    assert rendered[1].reasons == {"/old": "redirect"}


def test_the_pages_behind_links_in_view_are_not_prefetched(rendered):
    site, result = rendered
    assert "/prefetching/end" in result.listed and not site.asked("/next")
