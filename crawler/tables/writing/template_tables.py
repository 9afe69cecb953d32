"""The tables `page_types` and `url_families`, each with its largest first."""

from pathlib import Path

from msgspec.structs import astuple

from crawler.audit.result import Audit
from crawler.tables.database import Database
from crawler.tables.schema import TABLES
from crawler.tables.writing.rows import Rows, save_table

_TYPES = """
    SELECT page_type, count(*) AS pages, count_if(indexable) AS indexable,
        arg_min(url, (NOT included, length(url), url)) AS example
    FROM urls WHERE discovered AND page_type IS NOT NULL GROUP BY page_type ORDER BY pages DESC, page_type
"""


def write_templates(db: Database, audit: Audit, folder: Path) -> None:
    """`urls` must have been written."""
    families = Rows(db, folder, "families", TABLES["url_families"].columns)
    families.add(map(astuple, sorted(audit.model.families, key=lambda each: -each.fetched - each.unfetched)))
    db.later(save_table, folder, "url_families", "FROM families", families)
    save_table(db, folder, "page_types", _TYPES)
