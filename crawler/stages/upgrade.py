"""The last audit of a folder in state format 1 becomes the tables of run 1, before anything else changes the store."""

from crawler.store.state import Store


def upgrade(store: Store) -> None:
    """Needs the state's lock. Does nothing to a folder that is up to date."""
    if store.verdicts.exists():
        from crawler.stages.upgrade_format1 import convert

        convert(store)
