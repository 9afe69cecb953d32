"""The log of runs, oldest first. It is a file of its own, so that it can record that the database is damaged."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import DecodeError, json

from crawler.errors import StateError
from crawler.model.runs import Run
from crawler.store.disk import write_whole


def _path(out: Path) -> Path:
    return out / "state" / "runs.jsonl"


def read_runs(out: Path) -> list[Run]:
    """Needs no lock, since the file is only ever replaced whole."""
    try:
        return json.Decoder(Run).decode_lines(_path(out).read_bytes())
    except FileNotFoundError:
        return []
    except DecodeError as error:
        raise StateError(f"{_path(out)} is damaged ({error}). Correct that line, or delete it") from None


def write_runs(out: Path, runs: Iterable[Run]) -> None:
    write_whole(_path(out), json.Encoder().encode_lines(runs))
