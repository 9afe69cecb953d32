"""The command line: its streams, exit codes and configuration."""

import json
import logging
import os
import subprocess

import pytest

from crawler import api
from crawler.cli.main import main
from crawler.cli.terminal import logging_to_stderr
from loopback import hub, page, robots_meta, urlset
from results import COMMAND, ROOT, Result, sitechart


def test_the_demo_and_the_commands_that_read_it(out):
    done = sitechart("demo", "--out", out)
    assert (done.returncode, done.stdout) == (0, "") and "\x1b" not in done.stderr
    assert "Sitemap: https://garden.example/sitemap.xml" in done.stderr.splitlines()
    result = Result(out, "https://garden.example")
    assert all(map(result.found, ("orphan", "broken-link", "redirect-loop", "soft-404", "trap")))
    assert set(map(result.path, sitechart("urls", out / "sitemaps" / "sitemap.xml").stdout.split())) == result.listed
    assert json.loads(sitechart("validate", out / "sitemaps", "--json").stdout)["findings"] == []
    assert "Left out (noindex)" in sitechart("explain", "/basket", "--out", out).stdout
    assert sitechart("export", "links", "--out", out).stdout.startswith("source,target,")
    assert sitechart("build", "--out", out, "--omit", "/about$").returncode == 0
    assert "- https://garden.example/about (omitted)" in sitechart("diff", "--out", out).stdout
    assert sitechart("rollback", "--out", out).returncode == 0 and "/about" in result.listed


@pytest.mark.parametrize(
    ("routes", "flags", "code"),
    [
        (hub(["/a"]), [], 0),
        ({}, [], 1),
        (hub(["/a"]), ["--max-depth", "deep"], 2),
        (hub(["/a"], "/missing"), ["--fail-on", "error"], 3),
        ({"/": page(head=robots_meta("noindex"))}, [], 4),
    ],
)
def test_exit_codes(serve, cli, out, routes, flags, code):
    assert cli("crawl", serve(routes).url, "--out", out, *flags).returncode == code
    assert (out / "sitemaps").exists() == (code == 0) and (out / "report").exists() == (code in (0, 3, 4))


def test_flags_win_over_the_file_whose_paths_count_from_its_folder(serve, cli, tmp_path, out):
    site = serve(hub(["/a", "/b"]))
    config = tmp_path / "site.toml"
    config.write_bytes(f'\ufeffurl = "{site.url}"\r\nout = "out"\r\nomit = ["/a"]\r\ngzip = true\r\n'.encode())
    assert cli("crawl", "--config", config, "--omit", "/b", "--no-gzip").returncode == 0
    assert Result(out, site.origin).files == dict.fromkeys(["/", "/a"], "sitemap-pages.xml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max-dept = 3", "did you mean max-depth?"),
        ("gzip = 'yes'", "true or false"),
        ("exclude = ['(']", "not a regular expression"),
        ("[crawl]\nrate = 1", "top-level keys"),
        ("out = “x”", "straight quotes"),
        ("fail-on = 'broken-links'", "did you mean broken-link?"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, capsys, text, message):
    (tmp_path / "site.toml").write_text(text, encoding="utf-8")
    assert main(["crawl", "http://127.0.0.1/", "--config", str(tmp_path / "site.toml")]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.toml")), ids=lambda path: path.name)
def test_each_example_loads(path):
    assert api.load_options(path).changed()


@pytest.mark.parametrize("extra", ["render", "ray"])
def test_a_missing_extra_prints_how_to_install_it(monkeypatch, capsys, extra):
    monkeypatch.setattr("crawler.crawl.coordinator.find_spec", lambda _: None)
    assert main(["crawl", "http://127.0.0.1/", f"--{extra}", *["local"] * (extra == "ray")]) == 2
    assert f'pip install ".[{extra}]"' in capsys.readouterr().err


def test_site_text_cannot_steer_the_terminal(crawl, out, capsys):
    crawl({"/": page(title="\x1b]0;owned\x07\x9b2J")})
    assert main(["explain", "/", "--out", str(out)]) == 0
    shown = capsys.readouterr().out
    assert "owned" in shown and not set("\x1b\x07\x9b") & set(shown)


def test_a_terminal_gets_a_live_line(serve, out):
    terminal, screen = pytest.importorskip("pty").openpty()
    command = [*COMMAND, "crawl", serve(hub(["/a"])).url, "--out", out]
    subprocess.run(command, stderr=screen, env=os.environ | {"TERM": "xterm"}, check=True)
    shown = os.read(terminal, 65_536)
    os.close(terminal)
    os.close(screen)
    assert b"\r\x1b[K" in shown and b"2 done, 0 queued" in shown


def test_a_closed_pipe_is_no_error(tmp_path):
    (tmp_path / "map.xml").write_text(urlset(*(f"https://example.org/{n}" for n in range(20_000))).body)
    pipe = subprocess.PIPE
    with subprocess.Popen([*COMMAND, "urls", tmp_path / "map.xml"], stdout=pipe, stderr=pipe) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_closed_stream_changes_no_exit_code(serve, tmp_path, out):
    (tmp_path / "map.xml").write_text(urlset("https://example.org/").body[:-5])
    reader, writer = os.pipe()
    os.close(reader)
    crawl = [*COMMAND, "crawl", serve(hub(["/a"], "/missing")).url, "--out", out]
    assert subprocess.run([*COMMAND, "validate", tmp_path / "map.xml"], stdout=writer).returncode == 3
    assert subprocess.run([*crawl, "--fail-on", "error"], stderr=writer).returncode == 3
    assert subprocess.run(crawl, preexec_fn=lambda: os.closerange(1, 3)).returncode == 0
    os.close(writer)


def test_verbose_logs_each_request_and_a_sites_text_stays_text(serve, cli, out, capsys):
    site = serve(hub(["/a"]))
    for flags in ([], ["--verbose"]):
        done = cli("crawl", site.url, "--out", out, *flags)
        assert done.returncode == 0 and (site.origin + "/a" in done.stderr) == bool(flags)
    with logging_to_stderr(verbose=True):
        logging.getLogger("crawler.test").info("got %s", "\x1b[2J\nforged")
    assert capsys.readouterr().err.endswith("got \\x1b[2J\\nforged\n")


def test_an_unknown_flag_is_named_without_its_value(capsys):
    assert main(["diff", "--sinse=hunter2"]) == 2
    assert capsys.readouterr().err == "sitechart: diff does not take --sinse; did you mean --since?\n"
