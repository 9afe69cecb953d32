"""Records that only state format 1 wrote."""

from crawler.model.record import Record
from crawler.web.scope import Rules


class PackedVerdicts(Record, frozen=True):
    """The last audit, for `explain`. The arrays are those of `crawler.audit.verdicts.Verdicts`."""

    arrays: dict[str, memoryview]
    sections: tuple[str, ...]
    twins: dict[int, int]
    omit: tuple[str, ...]
    rules: Rules
