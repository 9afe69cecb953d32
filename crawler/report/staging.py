"""The report folder. Its files are written aside and renamed, so a reader never meets half of one."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from crawler.model.runs import Run
from crawler.report import ci, html
from crawler.report.files import write_files
from crawler.report.summary import Summary, summary_json
from crawler.results.query import add_runs
from crawler.results.tables import FILES, Tables


def staging_folder(report: Path) -> Path:
    return report / ".new"


def stage_report(tables: Tables, summary: Summary, runs: Sequence[Run], *, gated: bool) -> None:
    """`gated` says that --fail-on was given."""
    aside = staging_folder(Path(summary.report_dir)).absolute()
    shutil.rmtree(aside, ignore_errors=True)
    (aside / "data").mkdir(parents=True)
    write_files(tables, summary.findings, aside)
    examples = html.first_examples(tables, summary.findings)
    (aside / "summary.json").write_bytes(summary_json(summary))
    (aside / "summary.md").write_bytes(ci.markdown(summary, examples))
    (aside / "junit.xml").write_bytes(ci.junit(summary, examples, gated))
    (aside / "index.html").write_bytes(html.render(tables, summary, examples))
    add_runs(tables.db, runs)
    tables.db.save("FROM runs", aside / "data" / "runs.parquet")
    for name in FILES:
        try:
            os.link(
                tables.folder / name, aside / "data" / name
            )  # the files never change, so both folders can share them
        except OSError:
            shutil.copyfile(tables.folder / name, aside / "data" / name)


def move_into_place(report: Path) -> list[str]:
    """Returns a warning for each file that could not be replaced, as on Windows while Excel has it open."""
    aside = staging_folder(report)
    warnings = []
    for path in sorted(path for path in aside.rglob("*") if path.is_file()):
        target = report / path.relative_to(aside)
        try:
            target.parent.mkdir(exist_ok=True)
            path.replace(target)
        except OSError as error:
            advice = "Close it and run `sitechart build`"
            warnings.append(f"{target} could not be replaced ({error.strerror}), so it is out of date. {advice}.")
    return warnings
