"""What traffic says about priorities: the clicks at stake in each kind of finding, and where bots waste requests."""

from collections.abc import Mapping

from crawler.model.finding_traits import Severity
from crawler.model.findings import FindingCode
from crawler.model.verdicts import LOW_VALUE, Reason
from crawler.summary.record import BotWaste
from crawler.tables.reading import Tables

_MOST_PATTERNS = 50  # in summary.json; the explorer lists every URL
_NOT_WORTH_FETCHING = [reason.value for reason in (*LOW_VALUE, Reason.DUPLICATE, Reason.CANONICALISED, Reason.SOFT_404)]
_HITS = f"""
    SELECT url, 'redirect' AS reason, NULL AS pattern, bot_redirects AS hits FROM traffic
    UNION ALL SELECT url, 'error', NULL, bot_errors FROM traffic
    UNION ALL SELECT url, reason, pattern, traffic.bot_hits - bot_redirects - bot_errors
    FROM traffic JOIN urls USING (url) WHERE reason IN {_NOT_WORTH_FETCHING}
"""
# Rows of url, pattern, reason and hits. A URL that the content rule gave no pattern counts under its first folder, or
# its name, and the names of its parameters, unless it would be alone there.
WASTED = rf"""
    SELECT url, coalesce(pattern, if(count(*) OVER (PARTITION BY shape, reason) = 1, path || query, shape)) AS pattern,
        reason, hits
    FROM (
        SELECT *, regexp_extract(url, '://[^/]*([^?]*)', 1) AS path, regexp_extract(url, '\?.*') AS query,
            if(path LIKE '/%/_%', regexp_extract(path, '/[^/]*/') || '*', regexp_replace(path, '\d+', '*', 'g'))
                || regexp_replace(query, '=[^&]*', '=*', 'g') AS shape
        FROM ({_HITS}) WHERE hits > 0
    )
"""


def bot_waste(tables: Tables) -> list[BotWaste]:
    rows = tables.db.all(f"""
        SELECT pattern, reason, count(*), sum(hits) AS total, arg_min(url, (-hits, url)) FROM ({WASTED})
        GROUP BY ALL ORDER BY total DESC, pattern, reason LIMIT {_MOST_PATTERNS}
    """)
    return [BotWaste(*row) for row in rows]


def clicks_at_stake(tables: Tables) -> dict[FindingCode, int]:
    about = f"SELECT DISTINCT code, url, clicks FROM {tables.read('findings')} WHERE clicks > 0"
    rows = tables.db.all(f"SELECT code, sum(clicks) FROM ({about}) GROUP BY code ORDER BY 2 DESC, 1")
    return {FindingCode(code): clicks for code, clicks in rows}


def fix_first(findings: Mapping[FindingCode, int], clicks: Mapping[FindingCode, int]) -> list[FindingCode]:
    """The errors and warnings: by the clicks at stake where those are known, and else by urgency."""
    serious = (code for code in findings if code.severity is not Severity.NOTICE)
    return sorted(serious, key=lambda code: (-clicks.get(code, 0), code.urgency))
