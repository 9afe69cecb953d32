"""What the operator is told: status.json, the history, notifications, and the command after publishing."""

import json
import os
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from crawler import api
from crawler.stages.notify import chat_text
from crawler.store.runs import read_runs
from loopback import Answer, hub, numbered, page, plain
from results import COMMAND, contents, sitechart

PATHS = numbered("p", 5)
HOOK = "/hook/s3cret?token=a&utm_source=b"


def status(out):
    return json.loads((out / "status.json").read_bytes())


def outcomes(out):
    return [(run.run, run.outcome, run.exit) for run in read_runs(out)]


@pytest.fixture
def chat(serve):
    server = serve({HOOK: plain("ok")})
    server.hook = server.origin + HOOK
    server.messages = lambda: [json.loads(request.body) for request in server.asked(HOOK)]
    return server


def test_every_run_is_logged_and_a_build_adds_none(serve, crawl, out):
    site = serve(hub(PATHS, "/broken"))
    crawl(site, dry_run=True)
    crawl(site)
    home, site.routes["/"] = site.routes["/"], plain("", 500)
    with pytest.raises(api.JobError):
        crawl(site)
    assert (status(out)["outcome"], status(out)["exit"]) == ("failed", 1) and "500" in status(out)["message"]
    assert "500" in (out / "report" / "summary.md").read_text()
    site.routes["/"] = home
    crawl(site, fail_on="error")
    assert not read_runs(out)[-1].published
    api.build(out, fail_on="never")
    assert outcomes(out) == [(1, "dry-run", 0), (2, "published", 0), (3, "failed", 1), (4, "refused", 3)]
    last = read_runs(out)[-1]
    assert (last.published, last.included, last.errors, last.orphans) == (
        True,
        6,
        1,
        None,
    ) and last.started <= last.ended
    assert (status(out)["run"], status(out)["outcome"]) == (4, "published")


def test_a_command_that_never_held_the_folder_leaves_no_trace_but_notifies(serve, crawl, out, chat):
    crawl(hub(PATHS))
    before = status(out)
    with pytest.raises(api.UsageError):
        crawl(hub([]), notify=chat.hook)
    assert (status(out), len(outcomes(out))) == (before, 1)
    assert [(each["exit"], each["run"]) for each in chat.messages()] == [(2, None)]


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_run_that_is_stopped_leaves_no_earlier_verdict(serve, crawl, publish, out, chat, name):
    site, arrived = serve(hub(PATHS)), threading.Event()
    crawl(site)
    site.routes[PATHS[0]] = lambda request: (arrived.set(), site.closing.wait(), None)[-1]
    words = [*COMMAND, "crawl", site.url, "--out", out, "--notify", chat.hook]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as running:
        assert arrived.wait(60)
        running.send_signal(getattr(signal, name))
    if name == "SIGKILL":
        assert status(out)["outcome"] == "running" and not (out / "report" / "summary.md").exists()
    else:
        assert status(out)["outcome"] == chat.messages()[0]["outcome"] == "interrupted"
    site.routes |= hub(PATHS)
    publish(site)
    assert [outcome for _, outcome, _ in outcomes(out)] == ["published", "interrupted", "published"]


@pytest.mark.parametrize("damage", ["UPDATE page SET facts = x'81017f'", "UPDATE record SET data = x'c1'", None])
def test_damage_is_named_and_recorded(serve, crawl, publish, out, damage):
    site = serve(hub(PATHS))
    publish(site)
    if damage:
        with closing(sqlite3.connect(out / "state" / "crawl.db")) as db, db:
            db.execute(damage)
    else:
        (out / "state" / "crawl.db").write_bytes(b"not a database" * 100)
    with pytest.raises(api.JobError, match="is damaged"):
        crawl(site)
    assert outcomes(out)[-1] == (2, "failed", 1) and "is damaged" in status(out)["message"]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")
def test_root_does_not_write_into_another_users_folder(crawl, out):
    crawl(hub(PATHS))
    for path in (out, *out.rglob("*")):
        os.chown(path, 33, 33)
    with pytest.raises(api.UsageError, match="sudo -u"):
        api.build(out, force=True)
    assert {path.stat().st_uid for path in out.rglob("*")} == {33}


def test_only_problems_are_posted_unless_all_runs_are_wanted(serve, crawl, out, chat):
    site = serve(hub(PATHS, "/broken"))
    options = {"notify": chat.hook.replace("//", "//bot:pass@"), "header": "Cookie: session=1"}
    crawl(site, **options)
    assert not chat.requests
    crawl(site, notify_on="always", **options)
    crawl(site, fail_on="error", **options)
    good, bad = chat.messages()
    assert good["outcome"] == "published" and bad == status(out) | {"text": bad["text"]}
    assert site.url in bad["text"] and "broken-link" in bad["text"]
    headers = chat.requests[0].headers
    assert (headers["Cookie"], headers["Authorization"]) == (None, "Basic Ym90OnBhc3M=")
    assert not any(b"s3cret" in content for content in contents(out).values())


def test_a_webhook_that_fails_is_a_warning(publish, chat):
    chat.routes[HOOK] = plain("", 503)
    summary = publish(hub(PATHS), notify=chat.hook, notify_on="always").summary
    assert summary.exit_code == 0 and summary.warnings == ["The notification was not delivered: HTTP 503."]


def test_a_sites_text_cannot_mention_or_link_in_a_chat():
    text = chat_text("<!channel> @here [x](y) & a@b")
    assert not any(markup in text for markup in ("<!", "@here", "]("))
    assert text.replace("\N{ZERO WIDTH SPACE}", "") == "&lt;!channel&gt; @here [x](y) &amp; a@b"


def test_a_web_root_that_is_new_or_not_served_is_a_problem(serve, publish, tmp_path, chat):
    site, root = serve(hub(PATHS)), tmp_path / "www"
    publish(site, publish_dir=root, notify=chat.hook)
    (message,) = chat.messages()
    assert message["exit"] == 0 and "was created" in message["text"] and "HTTP 404" in message["text"]
    for name in contents(root):
        site.routes[f"/{name}"] = lambda request: Answer((root / request.path[1:]).read_bytes())
    publish(site, publish_dir=root, notify=chat.hook)
    assert len(chat.messages()) == 1


def test_a_dry_run_shows_the_change_and_publishes_nothing(serve, crawl, out, tmp_path):
    site = serve(hub(PATHS))
    before = contents(crawl(site).folder)
    site.routes = hub([*PATHS, "/fresh"]) | {PATHS[0]: page(text="Rewritten")}
    dry = crawl(site, dry_run=True, after_publish=f"echo > {tmp_path / 'ran'}").summary
    assert not dry.published and contents(out / "sitemaps") == before and not (tmp_path / "ran").exists()
    for change in (dry.change, crawl(site).summary.change):
        assert (change.added, change.changed) == (1, 1)


@pytest.mark.skipif(os.name != "posix", reason="uses a POSIX shell")
def test_the_command_runs_before_the_public_check(serve, publish, tmp_path):
    site, cdn = serve(hub(PATHS) | {"/robots.txt": plain("Sitemap: {site}/sitemap.xml")}), tmp_path / "cdn"
    site.routes["*"] = lambda request: (
        Answer(file.read_bytes()) if (file := cdn / request.path[1:]).is_file() else plain("", 404)
    )
    (root := tmp_path / "upload").mkdir()
    summary = publish(site, publish_dir=root, after_publish=f'cp -r "$SITECHART_SITEMAPS" {cdn}').summary
    assert summary.warnings == [] and contents(cdn) == contents(root)


def test_a_command_that_fails_gives_exit_5_and_is_not_quoted(serve, out):
    done = sitechart("crawl", serve(hub(PATHS)).url, "--out", out, "--after-publish", "exit 7 # s3cret")
    assert done.returncode == 5 and "exit code 7" in done.stderr and "s3cret" not in done.stderr
    assert (status(out)["outcome"], status(out)["exit"]) == ("published", 5)
    assert not any(b"s3cret" in content for content in contents(out).values())


@pytest.mark.parametrize("mistake", ['omitt = ["x"]', 'omit = ["("]', "omit = [“x”]", 'sitemap = "missing.xml"'])
def test_a_mistake_in_the_configuration_is_recorded_and_notified(serve, crawl, cli, out, chat, tmp_path, mistake):
    site = serve(hub(PATHS))
    crawl(site)
    config = tmp_path / "site.toml"
    config.write_text(f'url = "{site.url}"\n{mistake}\nout = "out"\nnotify = "{chat.hook}"\n', encoding="utf-8")
    assert cli("crawl", "--config", config).returncode == 2
    (message,) = chat.messages()
    assert message == status(out) | {"text": message["text"]} and (message["exit"], message["site"]) == (2, site.url)
    assert "no verdict" in (out / "report" / "summary.md").read_text() and len(outcomes(out)) == 1


def test_many_failing_pages_are_notified_while_they_have_grace(serve, crawl, publish, chat):
    paths = numbered("p", 40)
    site = serve(hub(paths))
    publish(site)
    site.routes |= dict.fromkeys(paths[::3], plain("", 500))
    assert crawl(site, notify=chat.hook).summary.published
    assert "14 of the 41 published pages are failing" in chat.messages()[0]["text"]


@pytest.mark.skipif(os.name != "posix", reason="uses a POSIX shell")
def test_a_command_that_hangs_is_stopped(publish, monkeypatch):
    monkeypatch.setattr("crawler.stages.announcing._COMMAND_SECONDS", 0.1)
    summary = publish(hub(PATHS), after_publish="sleep 600; true").summary
    assert summary.exit_code == 5 and "was stopped" in summary.warnings[0]


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(
    ("hook", "code", "outcome"),
    [("kill $PPID; sleep 0.2", 0, "published"), ("kill $PPID; sleep 0.2; kill $PPID; sleep 20", 130, "interrupted")],
    ids=["one signal", "two"],
)
def test_only_a_second_signal_stops_a_run_that_has_replaced_the_sitemaps(serve, out, hook, code, outcome):
    done = sitechart("crawl", serve({"/": page()}).origin, "--out", out, "--after-publish", hook)
    assert (done.returncode, status(out)["outcome"], status(out)["published"]) == (code, outcome, True)
