"""The exit codes. Only a run that ends with DONE has replaced the published set."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    FINDINGS = 3
    REFUSED = 4
    INTERRUPTED = 130
