"""The log of runs, oldest first. It is a file of its own, so that it can record that the database is damaged."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import DecodeError, json

from crawler.errors import StateError
from crawler.model.runs import Run
from crawler.store.disk import write_even_if_full

_SPARE_BYTES = 8_192  # for some two weeks of nightly runs that a full disk fails


def _path(out: Path) -> Path:
    return out / "state" / "runs.jsonl"


def read_runs(out: Path) -> list[Run]:
    """Needs no lock, since the file is replaced whole unless the disk is full."""
    try:
        return json.Decoder(Run).decode_lines(_path(out).read_bytes())
    except FileNotFoundError:
        return []
    except DecodeError as error:
        raise StateError(f"{_path(out)} is damaged ({error}). Correct that line, or delete it") from None


def write_runs(out: Path, runs: Iterable[Run]) -> None:
    write_even_if_full(_path(out), json.Encoder().encode_lines(runs), _SPARE_BYTES)
