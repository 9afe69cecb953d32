"""How far a job has come."""

from crawler.model.record import Record


class Progress(Record, frozen=True):
    stage: str
    done: int = 0
    queued: int = 0
    errors: int = 0
    message: str = ""  # said once, where the counts are said over and over
