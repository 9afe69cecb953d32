"""Why a crawl came back nearly empty, and what to do next. Nobody is advised an option that they gave."""

from crawler.audit.redirects import UNFETCHED
from crawler.audit.result import Audit
from crawler.config import Options
from crawler.model.verdicts import Reason
from crawler.store.state import Store
from crawler.tables.database import Database
from crawler.web.urls import origin_of

_FEW = 3  # listed pages that links reach. With more, the crawl got into the site and needs no diagnosis
# For each reason, the steps to take. A step that names options is left out if one of those was given.
_NEXT_STEPS: dict[str, tuple[tuple[str, ...], ...]] = {
    Reason.BLOCKED: (
        ("Change robots.txt.",),
        ("On a staging site, use --staging.", "staging"),
        ("To audit anyway, use --ignore-robots.", "ignore_robots"),
    ),
    Reason.NOFOLLOW: (("Remove the nofollow.",), ("To follow such links, use --follow-nofollow.", "follow_nofollow")),
    Reason.NOINDEX: (("Remove the noindex.",), ("For a header on a staging site, use --staging.", "staging")),
    Reason.CANONICALISED: (
        ("Correct the canonicals.",),
        ("If they name the public site of a staging one, use --public-url.", "public_url"),
    ),
    Reason.EXCLUDED: (("Check the patterns of --include and --exclude.",),),
    Reason.GONE: (("If the pages need a login, pass it with --basic-auth or --header.", "basic_auth", "header"),),
    Reason.UNAVAILABLE: (("Try again later.",), ("A lower pace, with --rate, may help.", "rate")),
    Reason.REDIRECT: (
        ("If that is the site, crawl that address.",),
        ("If it is a login, pass a session with --header.", "header"),
    ),
    Reason.OMITTED: (("Check the patterns of --omit.",),),
    Reason.PRIVATE: (("Pages that need the login are audited, but never published.",),),
}
_NO_LINKS = (
    ("The start page has no links to the site.",),
    ("If scripts add them, use --render.", "render", "render_match"),
    ("You can name pages with --seed.", "seed"),
)


def _advice(steps: tuple[tuple[str, ...], ...], options: Options) -> str:
    return " ".join(text for text, *names in steps if not any(getattr(options, name) for name in names))


def diagnose(db: Database, store: Store, audit: Audit) -> str | None:
    options = audit.options
    if options.only_listed or db.value("SELECT count(*) FROM urls WHERE included AND depth IS NOT NULL") > _FEW:
        return None
    home = store.pages.facts(audit.home) if audit.columns.fetched[audit.home] else UNFETCHED
    if home.hash_routes:
        return (
            "The site's views are hash routes, such as #/about. What follows a # is no part of a URL, so search "
            "engines see one page, and no sitemap can list more. Give each view a real path."
        )
    if home.shell and not options.renders:
        return "The start page is an app shell: its links exist only after scripts run. Crawl with --render."
    if home.login and (options.header or options.basic_auth):
        return "The start page is a login form, so the site did not accept your login. It may have expired."
    if home.login:
        return "The start page is a login form. Pass a session with --header 'Cookie: ...', or use --basic-auth."
    linked = db.value("SELECT count(*) FROM urls WHERE depth > 0")
    commonest = db.all(
        """
        SELECT reason, count(*), min(url), arg_min(why, url), arg_min_null(status, url) FROM urls
        WHERE if($any_linked, depth > 0, id = $home) AND reason <> 'limit' GROUP BY reason ORDER BY 2 DESC, 1 LIMIT 1
        """,
        any_linked=linked > 0,
        home=audit.home,
    )
    for reason, count, url, cause, status in commonest:
        if reason in _NEXT_STEPS and count * 2 > linked:
            if reason == Reason.NOFOLLOW and home.nofollow:
                cause = f"the start page has {home.nofollow}"
            steps = _NEXT_STEPS[reason]
            if reason == Reason.GONE and status not in (401, 403):
                steps = (("Correct the links, or restore the pages.",),)
            subject = f"{count:,} of the {linked:,} linked URLs are" if linked else "The start page is"
            return f"{subject} left out as {reason}. For {url}, {cause}. {_advice(steps, options)}".strip()
    if linked:
        return None
    root = audit.scope.site.roots[0]
    if home.elsewhere == origin_of(root):
        return f"The start page's links lead out of {root}, which confines the crawl. Start from {home.elsewhere}/."
    if home.elsewhere:
        steps = (
            ("Crawl that address, or add it to the hosts of --allow-host.",),
            ("If this is its staging site, name it with --public-url.", "public_url"),
        )
        return f"The start page's links lead to {home.elsewhere}. {_advice(steps, options)}"
    return _advice(_NO_LINKS, options)
