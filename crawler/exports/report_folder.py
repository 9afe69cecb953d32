"""The report folder. Its files are written aside and renamed, so a reader never meets half of one."""

import shutil
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from crawler.exports import ci
from crawler.exports.files import write_finding_files, write_page_files
from crawler.model.findings import Finding, FindingCode
from crawler.model.runs import Run
from crawler.summary.record import Summary, summary_json
from crawler.tables import archive
from crawler.tables.database import Database
from crawler.tables.query import add_runs
from crawler.tables.reading import FILES, FINDING_KEYS, Tables, finding_of


def staging_folder(report: Path) -> Path:
    return report / ".new"


def begin_report(db: Database, report: Path) -> None:
    """Begin with the files that need no finding."""
    aside = staging_folder(report).absolute()
    shutil.rmtree(aside, ignore_errors=True)
    (aside / "data").mkdir(parents=True)
    db.later(write_page_files, aside)


def stage_report(tables: Tables, summary: Summary, runs: Sequence[Run], *, gated: bool) -> None:
    """Write the other files, but for index.html, which `crawler.ui` adds. `gated` says that --fail-on was given."""
    aside = staging_folder(Path(summary.report_dir)).absolute()
    write_finding_files(tables.db, summary.findings, aside)
    examples = _first_examples(tables, summary.findings)
    (aside / "summary.json").write_bytes(summary_json(summary))
    (aside / "summary.md").write_bytes(ci.markdown(summary, examples))
    (aside / "junit.xml").write_bytes(ci.junit(summary, examples, gated))
    add_runs(tables.db, runs)
    tables.db.save("FROM runs", aside / "data" / "runs.parquet")
    for name in FILES:
        archive.share(tables.folder / name, aside / "data")


def _first_examples(tables: Tables, counts: Mapping[FindingCode, int]) -> dict[FindingCode, list[Finding]]:
    """The table holds one kind after another, as `counts` does, so the place of each kind's first rows is known."""
    starts = accumulate(counts.values(), initial=0)
    rows = [start + row for start, count in zip(starts, counts.values()) for row in range(min(count, ci.EXAMPLES))]
    examples: dict[FindingCode, list[Finding]] = {code: [] for code in counts}
    table = tables.read("findings", numbered=True)
    for row in tables.db.all(f"SELECT {FINDING_KEYS} FROM {table} WHERE row IN {rows}") if rows else ():
        examples[row[0]].append(finding_of(row))
    return examples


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
