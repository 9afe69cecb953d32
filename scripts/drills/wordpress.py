"""A month of nightly runs that publish into the web root of a real WordPress. Each night's outcome is checked.

It needs `wordpress.sh`, which sets the site up on loopback; WORDPRESS_SH names it if it is not in ../shared/engines.
That script unpacks into WP_DIR. The drill changes the site, so give it a new or a copied one.
"""

import json
import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from loopback import Site, plain
from results import COMMAND, ROOT, entries

PORT = 8410
ORIGIN = f"http://127.0.0.1:{PORT}"
KEY = "0123456789abcdef"
SCRIPT = os.environ.get("WORDPRESS_SH", ROOT.parent / "shared" / "engines" / "wordpress.sh")
HOME = Path(os.environ.setdefault("WP_DIR", tempfile.mkdtemp()))
WWW = HOME / "www"


def wordpress(*words):
    return subprocess.run(["bash", SCRIPT, str(PORT), *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def php(code):
    return wordpress("php", "wp_set_current_user(1); " + code)


def post(name):
    return f"get_page_by_path('{name}', OBJECT, 'post')->ID"


def add(name, kind="post", status="publish"):
    text = f"All about {name.replace('-', ' ')}, with what to sow and when to water it."
    fields = f"'post_name' => '{name}', 'post_title' => '{name}', 'post_content' => '{text}'"
    php(f"wp_insert_post([{fields}, 'post_type' => '{kind}', 'post_status' => '{status}']);")


def update(name, fields):
    php(f"wp_update_post(['ID' => {post(name)}, {fields}]);")


def stop_database_after(requests):
    def watch():
        log = HOME / "access.log"
        start = log.read_bytes().count(b"\n")
        while log.read_bytes().count(b"\n") < start + requests:
            time.sleep(0.05)
        wordpress("db-stop")

    threading.Thread(target=watch, daemon=True).start()


def dates():
    if not (WWW / "sitemap.xml").exists():
        return {}
    return {url.removeprefix(ORIGIN): element.findtext("{*}lastmod") for url, (_, element) in entries(WWW).items()}


class Month:
    def __init__(self, out, listener):
        self.out = out
        self.listener = listener
        self.day = 0
        self.wrong = []

    def command(self, *words):
        """Runs on the site's own calendar."""
        shell = ["bash", "-c", f'. {HOME}/clock.env; exec "$@"', "-"]
        return subprocess.run([*shell, *COMMAND, *words, "--out", self.out], capture_output=True, text=True)

    def night(self, event, *flags, code=0, added=(), removed=(), redated=(), may_differ=()):
        """The paths say what must change in the web root. Those that start as one of `may_differ` are not checked."""
        before = dates()
        self.listener.requests.clear()
        done = self.command(
            "crawl", ORIGIN, "--publish-dir", WWW, "--notify", self.listener.url + "hook",
            "--indexnow-key", KEY, "--indexnow-endpoint", self.listener.url + "indexnow", *flags,
        )  # fmt: skip
        after = dates()
        told = [url for each in self.listener.asked("/indexnow") for url in json.loads(each.body)["urlList"]]
        changes = [
            after.keys() - before.keys(),
            before.keys() - after.keys(),
            {path for path in after.keys() & before.keys() if after[path] != before[path]},
        ]
        faults = [f"exit {done.returncode}: {done.stderr[-400:]}"] * (done.returncode != code)
        for name, found, wanted in zip(("added", "removed", "redated"), changes, (added, removed, redated)):
            if odd := sorted(path for path in found ^ set(wanted) if not path.startswith(may_differ) or path in wanted):
                faults.append(f"{name} differs by {len(odd)}: {odd[:6]}")
        if before and (odd := {url.removeprefix(ORIGIN) for url in told} ^ set().union(*changes)):
            faults.append(f"IndexNow differs by {len(odd)}: {sorted(odd)[:6]}")
        if len(self.listener.asked("/hook")) != (code != 0):
            faults.append(f"notifications: {[each.body for each in self.listener.asked('/hook')]}")
        if erased := [path for path in changes[2] if not after[path]]:
            faults.append(f"{len(erased)} dates were erased")
        self.day += 1
        counts = " | ".join(str(len(each)) for each in (after, *changes, told))
        print(f"| {self.day} | {event} | {done.returncode} | {counts} | {'; '.join(faults) or 'right'} |", flush=True)
        self.wrong += faults
        wordpress("day", str(self.day))


def live(month):
    night = month.night
    listings = ("/category/", "/tag/", "/author/", "/20")  # they show the posts, and may change with them
    (WWW / f"{KEY}.txt").write_text(KEY)
    night("First run", may_differ=("/",))
    (WWW / "robots.txt").write_text(f"User-agent: *\nDisallow: /wp-admin/\nSitemap: {ORIGIN}/sitemap.xml\n")
    night("robots.txt names the new sitemap")
    for number in (11, 12, 13):
        update(f"note-{number}", f"'post_content' => 'Rewritten: how to lift and divide clump number {number}.'")
    night("Three posts edited", redated=["/note-11/", "/note-12/", "/note-13/"], may_differ=listings)
    night("Nothing")
    add("spring-sowing")
    neighbours = (*listings, "/note-300/", "/hello-world/")  # with their links to the next and previous post
    night("A new post", added=["/spring-sowing/"], redated=["/"], may_differ=neighbours)
    php(f"wp_trash_post({post('note-21')});")
    # A date as recent as its crawl looks like a clock, so the new post may get its own only now.
    night("A post deleted", removed=["/note-21/"], may_differ=(*listings, "/note-20/", "/note-22/", "/spring-sowing/"))
    update("note-31", "'post_name' => 'pruning-pears'")
    night("A post renamed", added=["/pruning-pears/"], removed=["/note-31/"], may_differ=listings)
    night("Nothing")
    php("switch_theme('twentytwentythree');")
    night("Theme changed", may_differ=listings)
    night("Nothing")
    (WWW / ".maintenance").write_text("<?php $upgrading = time();")
    night("Maintenance mode", code=1)
    (WWW / ".maintenance").unlink()
    night("Back")
    wordpress("db-stop")
    night("Database down", code=1)
    wordpress("db-start")
    night("Back")
    stop_database_after(150)
    night("Database stops in mid-crawl", code=1)
    wordpress("db-start")
    archives = [path for path in dates() if path.startswith("/20")]  # the new theme has not linked to them for a week
    night("Back; the grace of the unlinked archives ends", removed=archives)
    add("staff-pay-review", status="private")
    session = php("echo LOGGED_IN_COOKIE . '=' . urlencode(wp_generate_auth_cookie(1, time() + 999999, 'logged_in'));")
    night("Logged in, with a private post", "--header", f"Cookie: {session}")
    assert b"action=logout" not in (HOME / "access.log").read_bytes()
    night("Logged out again")
    php("update_option('blog_public', 0);")
    night("Search engines discouraged", code=4)
    php("update_option('blog_public', 1);")
    night("Back")
    php("update_option('permalink_structure', ''); delete_option('rewrite_rules');")
    night("Permalinks reset", code=4)
    php("update_option('permalink_structure', '/%postname%/'); delete_option('rewrite_rules');")
    night("Back")
    add("landing-summer", kind="page")
    night("A new page", added=["/landing-summer/"])
    guides = [path for path in dates() if path.startswith("/guides/")]
    night("A wrong --omit", "--omit", "/guides/", removed=guides)
    assert month.command("rollback").returncode == 0
    night("After a rollback", code=4)
    night("Forced", "--force")
    update("note-41", "'post_content' => 'Rewritten: how to overwinter tender sage.'")
    night("A post edited", redated=["/note-41/"], may_differ=listings)
    for _ in range(3):
        night("Nothing")


wordpress("start")
try:
    with tempfile.TemporaryDirectory(dir=HOME) as out, Site({"/hook": plain("ok"), "/indexnow": plain("")}) as listener:
        print("| Night | Event | Exit | URLs | Added | Removed | Redated | IndexNow | Verdict |\n" + "|---" * 9 + "|")
        live(month := Month(out, listener))
finally:
    wordpress("stop")
assert not month.wrong
