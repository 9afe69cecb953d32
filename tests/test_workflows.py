"""The shell steps that carry the state from one run of a GitHub workflow to the next, against a stand-in for `gh`."""

import os
import re
import shutil
import subprocess
import textwrap
from itertools import count
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not (shutil.which("bash") and shutil.which("jq")), reason="no bash and jq on PATH")

CONFIGS = Path(__file__).parent.parent / "configs"
# A release is a folder, and is a draft unless $HUB/published exists. $FAILS names a subcommand that fails.
GH = r"""#!/bin/bash
set -e
[ "$2" != "$FAILS" ]
cd "$HUB"
case $2 in
  list) draft=$([ -e published ] && echo false || echo true)
        ls | jq -Rn --argjson draft "$draft" '[inputs | {tagName: ., isDraft: $draft}]' | jq -r "${!#}" ;;
  view) ls "$3" | jq -Rn '{assets: [inputs | {name: ., state: "uploaded", createdAt: .}]}' | jq -r "${!#}" ;;
  create) [ "$4" = --draft ]; mkdir "$3" ;;
  upload) cp "$4" "$3/" ;;
  download) cat "$3/$5" ;;
  delete-asset) rm "$3/$4" ;;
esac
"""


@pytest.fixture(params=["static-site-workflow.yml", "github-workflow.yml"])
def run(request, tmp_path):
    """Runs a job on a new machine. Gives the state that it began with, or the name of the step that failed."""
    workflow = (CONFIGS / request.param).read_text()
    scripts = re.findall(r"name: (\w+) the state\n.*?run: \|\n((?: {10}[^\n]*\n)+)", workflow, re.S)
    restore, save = (textwrap.dedent(script) for _, script in scripts)
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    numbers = count(1)

    def job(state, fails=""):
        number = str(next(numbers))
        machine = tmp_path / number
        machine.mkdir()
        output = machine / "output"
        output.touch()
        environment = {
            "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "HUB": job.hub, "FAILS": fails, "STATE": "state",
            "GITHUB_OUTPUT": output, "GITHUB_RUN_ID": number, "GITHUB_RUN_ATTEMPT": "1", "RUNNER_TEMP": machine,
        }  # fmt: skip

        def fails_at(script, **more):
            return subprocess.run(
                ["bash", "-eo", "pipefail", "-c", script], cwd=machine, env=environment | more
            ).returncode

        if fails_at(restore):
            return "restore"
        file = machine / "sitechart-out" / "crawl.db"
        before = file.read_text() if file.exists() else None
        file.parent.mkdir(exist_ok=True)
        file.write_text(state)
        return "save" if fails_at(save, EXISTS=output.read_text().partition("=")[2].strip()) else before

    job.hub = tmp_path / "hub"
    job.hub.mkdir()
    return job


def test_each_run_gets_the_state_of_the_last_and_one_copy_is_kept(run):
    assert [run(state) for state in "abc"] == [None, "a", "b"]
    assert len(list((run.hub / "state").iterdir())) == 1


def test_no_failure_of_github_loses_the_state(run):
    assert [run("a", "upload"), run("b")] == ["save", None]
    assert [run("c", fails) for fails in ("list", "view", "download", "upload")] == [*["restore"] * 3, "save"]
    assert [run("d", "delete-asset"), run("e"), run("f")] == ["save", "d", "e"]


def test_no_state_goes_into_a_published_release(run):
    run("a")
    (run.hub / "published").touch()
    assert run("b") == "restore"
