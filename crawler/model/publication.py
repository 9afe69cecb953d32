"""What publishing an audit would do. The report describes it, and the swap carries it out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True)
class Publication:
    """The columns have one value for each URL id, and compare the new sitemaps with the published ones."""

    first: bool  # nothing was published before
    added: NDArray[np.bool_]
    changed: NDArray[np.bool_]
    removed: NDArray[np.bool_]
    refusal: str | None  # why the guard holds them back
    included: int
    files: dict[str, int]  # the number of URLs in each file
    robots_lines: list[str]
    folder: Path
