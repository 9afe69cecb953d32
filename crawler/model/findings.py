"""The catalogue of findings. The checks, the report, `diff`, `--fail-on` and docs/findings.md are all made from it.

`crawler.model.finding_traits` explains an entry. One with a `Check` needs no other code. The rest are found in
`crawler.checks`, or while a page or sitemap is read.
"""

from enum import StrEnum
from typing import Self

from msgspec import Struct

from crawler.model import Record
from crawler.model.finding_traits import About, Check, Cites, FindingKind, Fixed, Need, Severity

_E, _W, _N = Severity


class FindingCode(StrEnum):
    """A kind of finding. Within a severity, the order here is the order in which to fix them."""

    severity: Severity
    label: str
    meaning: str
    fix: str
    about: About
    needs: Need
    fixed: Fixed
    check: Check | None

    def __new__(cls, code: str, *traits: object) -> Self:
        member = str.__new__(cls, code)
        member._value_ = code
        vars(member).update(zip(FindingKind._fields[1:], traits))
        return member

    # fmt: off
    TRAFFIC_BROKEN = FindingKind(
        "traffic-broken", _E, "Broken URLs with traffic",
        "Search Console has clicks or impressions for this URL, and it fails or is a soft 404.",
        "Restore the page, or redirect the URL to its replacement.",
        fixed=Fixed.WORKS,
        check=Check(
            "(clicks > 0 OR impressions > 0) AND (broken OR reason = 'soft-404' OR chain_end IN ('error', 'loop'))",
            "coalesce(chain, response, why) || ' (' || search_traffic || ')'",
            Cites.LINKS))
    TRAFFIC_NOT_INDEXABLE = FindingKind(
        "traffic-not-indexable", _W, "Traffic to pages that cannot be indexed",
        "This URL gets clicks, but it or the end of its redirects is noindex, blocked or names another canonical.",
        "Undo that if it is a mistake.",
        fixed=Fixed.INDEXABLE,
        check=Check(
            "clicks > 0 AND coalesce(chain_reason, reason) IN ('noindex', 'blocked', 'canonicalised')",
            "why || coalesce(', and ends on a page that is ' || chain_reason, '') || ' (' || search_traffic || ')'"))
    TRAFFIC_TO_HOME = FindingKind(
        "traffic-to-home", _W, "URLs with traffic that lead to the home page",
        "Search Console or a log has traffic for this inner URL, and it redirects to the home page, which search "
        "engines treat as a soft 404.",
        "Restore the page, or redirect the URL to the one that matches it.",
        fixed=Fixed.OWN_PAGE)
    BROKEN_LINK = FindingKind(
        "broken-link", _E, "Broken links",
        "Pages link to a URL that responds with an error or not at all.",
        "Correct or remove the links, or redirect the URL to its replacement.",
        fixed=Fixed.PAGE_OR_LINKS,
        check=Check("broken AND inlinks > 0", "response", Cites.LINKS))
    SEED_BROKEN = FindingKind(
        "seed-broken", _E, "Broken URLs in your list",
        "A URL that you gave with --seed responds with an error or not at all, or is a soft 404.",
        "Restore the page, or redirect the URL to its replacement.",
        check=Check("'seed' IN sources AND (broken OR reason = 'soft-404')", "coalesce(response, why)"))
    BROKEN_RESOURCE = FindingKind(
        "broken-resource", _W, "Broken images, scripts and styles",
        "Pages load a file that responds with an error or not at all.",
        "Restore the file, or correct its address in the pages.",
        about=About.RESOURCE,
        check=Check("verdict = 'broken' AND kind <> 'external'", "detail"))
    BROKEN_EXTERNAL = FindingKind(
        "broken-external", _W, "Broken links to other sites",
        "Pages link to a URL of another site that is gone or whose host no longer exists.",
        "Correct or remove the links.",
        about=About.RESOURCE,
        check=Check("verdict = 'broken' AND kind = 'external'", "detail"))
    BROKEN_FRAGMENT = FindingKind(
        "broken-fragment", _W, "Links to missing anchors",
        "The page exists, but none of its elements has the id or name after the #.",
        "Correct the fragment, or restore the id.",
        needs=Need.FRAGMENTS, fixed=Fixed.FRAGMENT)
    RESOURCE_BLOCKED = FindingKind(
        "resource-blocked", _W, "Resources that robots.txt forbids",
        "Googlebot may not fetch a script, style sheet or image, so it does not see the pages as visitors do.",
        "Allow the file in robots.txt.",
        about=About.RESOURCE, fixed=Fixed.ALLOWED,
        check=Check(
            "blocked IS NOT NULL AND kind <> 'external' AND NOT contains(url, '/cdn-cgi/')", "blocked"))
    MIXED_CONTENT = FindingKind(
        "mixed-content", _W, "Mixed content",
        "An https page loads a file over http, which browsers block or upgrade.",
        "Load it over https.")
    PAGE_UNREADABLE = FindingKind(
        "page-unreadable", _W, "Pages that could not be read",
        "The page was too large or tangled to parse, its HTTP was not valid, or the server turned the crawler away.",
        "Open it in a browser. If it works there, correct what the message names, or let the crawler in.",
        check=Check("unreadable", "response", Cites.LINKS))
    NEEDS_RENDERING = FindingKind(
        "needs-rendering", _W, "Pages built by scripts",
        "The HTML is an empty shell, so its text and links exist only after scripts run.",
        "Crawl with --render, and consider rendering on the server.",
        check=Check("needs_rendering", "'it has scripts but no content of its own'"))
    HASH_ROUTES = FindingKind(
        "hash-routes", _N, "Views behind a #",
        "Links such as #/about lead to views that have no URL of their own, which search engines do not index.",
        "Give each view a real path, with the History API.")
    LINK_MALFORMED = FindingKind(
        "link-malformed", _W, "Malformed links",
        "A link's address is not a URL, so no browser can follow it.",
        "Correct the href.")
    STAGING_LEAK = FindingKind(
        "staging-leak", _W, "Staging addresses in pages",
        "A link or canonical names localhost or a staging host, which visitors cannot or should not reach.",
        "Use a relative address or the public host.")
    LINK_TO_REDIRECT = FindingKind(
        "link-to-redirect", _N, "Links to redirects",
        "Pages link to a URL that redirects, which costs every visitor a round trip.",
        "Link to the final URL.",
        fixed=Fixed.PAGE_OR_LINKS,
        check=Check("redirect_kind = 'moved' AND inlinks > 0", "response", Cites.LINKS))
    LINK_OTHER_SPELLING = FindingKind(
        "link-other-spelling", _N, "Links to another spelling of the site",
        "Links use another scheme, or add or drop www. They were read as links to the site itself.",
        "Use relative addresses or the site's own origin.")
    ONLY_NOFOLLOW = FindingKind(
        "only-nofollow", _N, "Linked only with nofollow",
        "Every link to this indexable page is nofollow.",
        "Add an ordinary link if the page should rank.",
        about=About.INDEXABLE_PAGE, needs=Need.WHOLE_SITE,
        check=Check(
            "depth > 0 AND NOT via_redirect AND nofollow_inlinks = inlinks",
            "'every link to it is nofollow'",
            Cites.LINKS))
    ONLY_FROM_NOINDEX = FindingKind(
        "only-from-noindex", _N, "Linked only from noindex pages",
        "Every link to this indexable page stands on a noindex page, which search engines visit rarely.",
        "Link to it from an indexable page.",
        about=About.INDEXABLE_PAGE, needs=Need.WHOLE_SITE,
        check=Check(
            "depth > 0 AND NOT via_redirect AND noindex_inlinks = inlinks AND nofollow_inlinks < inlinks",
            "'every link to it is on a noindex page'",
            Cites.LINKS))
    ONLY_INDIRECT = FindingKind(
        "only-indirect", _N, "Reached only indirectly",
        "No click path leads here: only a canonical, hreflang, rel=next or an orphan does.",
        "Link to it from a page that visitors can reach.",
        about=About.INDEXABLE_PAGE, needs=Need.WHOLE_SITE,
        check=Check(
            "reach = 'indirect' AND route <> 'seeded' AND NOT $cut",
            "'no path of links leads to it from the start URL'",
            Cites.LINKS))
    DEEP_PAGE = FindingKind(
        "deep-page", _N, "Deep pages",
        "The page is more than five clicks from the start URL.",
        "Link to it from a hub or category page.",
        about=About.INDEXABLE_PAGE, needs=Need.WHOLE_SITE,
        check=Check("depth > $DEEP_CLICKS", "'it is ' || depth || ' clicks from the start'"))
    DEAD_END = FindingKind(
        "dead-end", _N, "Dead ends",
        "The page links to no other page of the site.",
        "Add navigation or related links.",
        about=About.INDEXABLE_PAGE,
        check=Check("html AND NOT has_outlinks", "'it links to no other page of the site'"))
    POSSIBLE_ACTION = FindingKind(
        "possible-action", _N, "URLs that may delete or change something",
        "Its address or its link is that of an action, so it was not requested, and it is not listed if it is a page.",
        "If it acts, make it a form that posts. If it is a page, name it in the site's sitemap or with --seed; "
        "one with an address such as /posts/7/delete needs another address.",
        check=Check("may_be_page OR reason = 'action' AND vouched", "why", Cites.LINKS))
    TRAP = FindingKind(
        "trap", _W, "Crawler traps",
        "Links here lead on and on to pages with nothing of their own. The crawl stopped following them.",
        "End the series, or block its URLs in robots.txt. For real pages, list them in a sitemap or use --keep.",
        about=About.SITE, needs=Need.WHOLE_SITE)

    REDIRECT_LOOP = FindingKind(
        "redirect-loop", _E, "Redirect loops",
        "The redirects never arrive at a page.",
        "Remove one of the rules that send the URL back.",
        needs=Need.WHOLE_SITE, fixed=Fixed.PAGE_OR_LINKS,
        check=Check("chain_end = 'loop'", "chain", Cites.LINKS))
    REDIRECT_BROKEN = FindingKind(
        "redirect-broken", _E, "Redirects that end in an error",
        "The redirect names no target, or its last target responds with an error.",
        "Point the redirect at a working page.",
        needs=Need.WHOLE_SITE, fixed=Fixed.PAGE_OR_LINKS,
        check=Check("chain_end = 'error'", "chain", Cites.LINKS))
    REDIRECT_CHAIN = FindingKind(
        "redirect-chain", _W, "Redirect chains",
        "It takes two or more redirects to arrive.",
        "Redirect straight to the final URL.",
        needs=Need.WHOLE_SITE, fixed=Fixed.PAGE_OR_LINKS,
        check=Check("chain_hops > 1 AND chain_end <> 'loop'", "chain", Cites.LINKS))
    REDIRECT_TEMPORARY = FindingKind(
        "redirect-temporary", _N, "Temporary redirects",
        "With 302, 303 or 307, search engines keep showing the old URL.",
        "Use 301 or 308 if the move is for good.",
        needs=Need.WHOLE_SITE, fixed=Fixed.PAGE_OR_LINKS,
        check=Check("redirect_kind IS NOT NULL AND status IN (302, 303, 307)", "response", Cites.LINKS))
    REDIRECT_SPELLING = FindingKind(
        "redirect-spelling", _N, "Redirects for a slash or case",
        "The redirect only adds or drops a trailing slash, or changes case.",
        "Write the links as the server spells the address.",
        needs=Need.WHOLE_SITE, fixed=Fixed.PAGE_OR_LINKS,
        check=Check("redirect_kind = 'spelling'", "response", Cites.LINKS))
    REDIRECT_REFRESH = FindingKind(
        "redirect-refresh", _N, "Redirects by refresh or script",
        "The page responds with 200 and then moves on by a refresh or a script.",
        "Redirect on the server with 301.",
        needs=Need.WHOLE_SITE, fixed=Fixed.PAGE_OR_LINKS,
        check=Check("redirect_kind = 'refresh' AND (inlinks > 0 OR 'folder' NOT IN sources)", "response", Cites.LINKS))

    CANONICAL_BAD_TARGET = FindingKind(
        "canonical-bad-target", _E, "Canonicals to pages that cannot be indexed",
        "The canonical names a URL that redirects, fails, is blocked or is noindex.",
        "Name an indexable page that responds with 200.",
        needs=Need.WHOLE_SITE, fixed=Fixed.CANONICAL_TARGET)
    CANONICAL_LOOP = FindingKind(
        "canonical-loop", _E, "Canonical loops",
        "Pages name each other as canonical, so the generated sitemaps list none of them.",
        "Choose one page and let all of them name it.",
        needs=Need.WHOLE_SITE, fixed=Fixed.CANONICAL_TARGET)
    CANONICAL_CONFLICT = FindingKind(
        "canonical-conflict", _W, "Conflicting canonicals",
        "Several tags, or the Link header and the HTML, name different canonicals. All were ignored.",
        "Declare one canonical.",
        needs=Need.WHOLE_SITE)
    CANONICAL_INVALID = FindingKind(
        "canonical-invalid", _W, "Unusable canonicals",
        "The canonical is not an http or https URL, or its tag has hreflang, lang, media or type. It was ignored.",
        "Give a plain tag with an absolute URL.",
        needs=Need.WHOLE_SITE)
    CANONICAL_OUTSIDE_HEAD = FindingKind(
        "canonical-outside-head", _W, "Canonicals outside head",
        "Search engines read a canonical only in head, and a stray img or div ends head early. It was ignored.",
        "Move the tag up, above anything that does not belong in head.",
        needs=Need.WHOLE_SITE)
    CANONICAL_CHAIN = FindingKind(
        "canonical-chain", _W, "Canonical chains",
        "The canonical names a page that names yet another.",
        "Name the last page directly.",
        needs=Need.WHOLE_SITE, fixed=Fixed.CANONICAL_TARGET)
    CANONICAL_INSECURE = FindingKind(
        "canonical-insecure", _W, "Canonicals from https to http",
        "An https page names an http URL as canonical.",
        "Name the https URL.",
        needs=Need.WHOLE_SITE)

    DIRECTIVE_CONFLICT = FindingKind(
        "directive-conflict", _W, "Conflicting directives",
        "The page says both index and noindex, or follow and nofollow. The stricter one counts.",
        "Remove the one that is not meant.")
    NOINDEX_BLOCKED = FindingKind(
        "noindex-blocked", _W, "noindex behind a robots.txt block",
        "Googlebot may not fetch the page, so it never sees the noindex and can still show the URL.",
        "Allow the URL in robots.txt until it has left the index.",
        check=Check("reason = 'blocked' AND noindex_directive <> ''", "noindex_directive || ' is hidden by ' || why"))
    RENDER_MISMATCH = FindingKind(
        "render-mismatch", _W, "Scripts change the directives",
        "The canonical or noindex differs between the HTML as sent and the page after scripts ran.",
        "Send the final values in the HTML.",
        needs=Need.RENDERING)

    SOFT_404 = FindingKind(
        "soft-404", _W, "Soft 404s",
        "The URL responds with 200, but shows the page that a made-up address gets.",
        "Respond with 404 or 410, and fix the links to it.",
        fixed=Fixed.PAGE_OR_LINKS,
        check=Check("reason = 'soft-404'", "why", Cites.LINKS))
    DUPLICATE_CONTENT = FindingKind(
        "duplicate-content", _W, "Duplicate pages",
        "Another URL has the same title and main content, and neither names a canonical.",
        "Redirect the copies, or give them a canonical.",
        needs=Need.WHOLE_SITE, fixed=Fixed.SHARED)
    TITLE_MISSING = FindingKind(
        "title-missing", _W, "Missing titles",
        "An indexable page has no title.",
        "Add a title that describes the page.",
        about=About.INDEXABLE_PAGE,
        check=Check("html AND coalesce(title, '') = ''", "'it has no title'"))
    HTML_TOO_LARGE = FindingKind(
        "html-too-large", _W, "HTML past 2 MB",
        "Googlebot reads only the first 2 MB, so later text and links do not count.",
        "Split the page, or move inline data to files.",
        about=About.INDEXABLE_PAGE,
        check=Check("html AND size > $GOOGLE_HTML_BYTES", "printf('its HTML is %.1f MB', size / 1048576)"))
    DUPLICATE_ADDRESS = FindingKind(
        "duplicate-address", _N, "One page at several addresses",
        "Spellings of one address give the same page. The generated sitemaps list only one: that in the site's "
        "sitemap, or else the shortest.",
        "Redirect the others to it, or give the page a canonical.",
        needs=Need.WHOLE_SITE,
        check=Check("reason = 'duplicate'", "why", Cites.LINKS))
    NEAR_DUPLICATE = FindingKind(
        "near-duplicate", _N, "Nearly the same content",
        "About 90% of the main content is the same as on another indexable page.",
        "Merge the pages, give one a canonical, or write what sets each apart.",
        needs=Need.WHOLE_SITE | Need.NEAR_DUPLICATES,
        check=Check("near_duplicate_of IS NOT NULL", "'it is ' || similarity || '% like ' || near_duplicate_of"))
    TITLE_REPEATED = FindingKind(
        "title-repeated", _N, "Repeated titles",
        "Another indexable page has the same title.",
        "Give each page its own title.",
        about=About.INDEXABLE_PAGE, needs=Need.WHOLE_SITE, fixed=Fixed.SHARED)
    DESCRIPTION_MISSING = FindingKind(
        "description-missing", _N, "Missing descriptions",
        "An indexable page has no meta description, so search engines choose its snippet themselves.",
        "Add one that sums up the page.",
        about=About.INDEXABLE_PAGE,
        check=Check("words IS NOT NULL AND coalesce(description, '') = ''", "'it has no meta description'"))
    DESCRIPTION_REPEATED = FindingKind(
        "description-repeated", _N, "Repeated descriptions",
        "Another indexable page has the same meta description.",
        "Give each page its own, or none.",
        about=About.INDEXABLE_PAGE, needs=Need.WHOLE_SITE, fixed=Fixed.SHARED)
    H1_MISSING = FindingKind(
        "h1-missing", _N, "Missing main headings",
        "An indexable page has no h1.",
        "Add one that says what the page is about.",
        about=About.INDEXABLE_PAGE,
        check=Check("words IS NOT NULL AND h1 IS NULL", "'it has no h1'"))
    ALT_MISSING = FindingKind(
        "alt-missing", _N, "Images without alt text",
        "An image has no alt attribute, so screen readers and search engines cannot tell what it shows.",
        "Describe the image in alt, or leave alt empty if it is decoration.")
    STRUCTURED_DATA_INVALID = FindingKind(
        "structured-data-invalid", _N, "Structured data that does not parse",
        "A JSON-LD block is not valid JSON, so search engines ignore all of it.",
        "Correct it at the place that the message names.")
    SLOW_PAGE = FindingKind(
        "slow-page", _N, "Slow pages",
        "The server took more than 1.8 seconds to start its response.",
        "Cache the page, or find what it waits for.",
        about=About.INDEXABLE_PAGE,
        check=Check("response_ms > $SLOW_RESPONSE_MS", "printf('its response began after %.1f s', response_ms / 1000)"))
    NEVER_CRAWLED = FindingKind(
        "never-crawled", _N, "Pages that no search engine fetched",
        "The page is indexable, but neither Googlebot nor Bingbot requested it in the period of the log.",
        "Link to it from pages that they do fetch, and submit the sitemaps.",
        about=About.INDEXABLE_PAGE, needs=Need.LOGS,
        check=Check("bot_hits = 0", "'no request for it by Googlebot or Bingbot is in the logs'"))

    LISTED_BROKEN = FindingKind(
        "listed-broken", _E, "Listed but broken",
        "The site's sitemap lists a URL that responds with an error or is a soft 404.",
        "Restore the page, or take it out of that sitemap. The generated sitemaps leave it out.",
        needs=Need.SITEMAPS, fixed=Fixed.LISTED_OR_REMOVED,
        check=Check(
            "in_own_sitemap AND (broken OR reason = 'soft-404' OR unreadable AND error IS NULL)",
            "coalesce(response, why)",
            Cites.SITEMAPS))
    ORPHAN = FindingKind(
        "orphan", _W, "Orphan pages",
        "No path of links leads from the start URL to this page, which a sitemap, a log or another source names.",
        "Link to it, or retire it.",
        needs=Need.SITEMAPS, fixed=Fixed.LINKED,
        check=Check(
            "orphaned AND $complete",
            "'no path of links leads to it from the start URL' || "
            "CASE WHEN in_own_sitemap THEN '' WHEN sources = [] THEN ', nor does the site list it' "
            "ELSE '; its source is ' || array_to_string(sources, ' and ') END",
            Cites.SITEMAPS))
    POSSIBLE_ORPHAN = FindingKind(
        "possible-orphan", _W, "Possible orphans",
        "No link to this page was found, but part of the site could not be read, and the link may be there.",
        "Fix the URLs that it names, or lift the limit, and crawl again.",
        needs=Need.SITEMAPS, fixed=Fixed.LINKED,
        check=Check(
            "orphaned AND NOT $complete AND $follows_links",
            "'no link to it was found, but ' || $unproven_because",
            Cites.SITEMAPS))
    UNLISTED = FindingKind(
        "unlisted", _W, "Indexable but not listed",
        "The site's sitemap leaves out an indexable page.",
        "Add it to that sitemap, or retire that one: the generated sitemaps list the page.",
        about=About.INDEXABLE_PAGE, needs=Need.SITEMAPS, fixed=Fixed.LISTED,
        check=Check(
            "NOT in_own_sitemap AND included "
            "AND list_contains($hosts_with_sitemap::TEXT[], split_part(url, '/', 3))",
            "'no sitemap of the site lists it'"))
    LISTED_REDIRECT = FindingKind(
        "listed-redirect", _W, "Listed but redirecting",
        "The site's sitemap lists a URL that redirects.",
        "List the final URL, as the generated sitemaps do.",
        needs=Need.SITEMAPS, fixed=Fixed.LISTED_OR_REMOVED,
        check=Check("in_own_sitemap AND reason = 'redirect'", "why", Cites.SITEMAPS))
    LISTED_NOINDEX = FindingKind(
        "listed-noindex", _W, "Listed but noindex",
        "The site's sitemap lists a page that asks not to be indexed.",
        "Remove the noindex if it is a mistake. The generated sitemaps leave the page out.",
        needs=Need.SITEMAPS, fixed=Fixed.LISTED_OR_REMOVED,
        check=Check("in_own_sitemap AND reason = 'noindex'", "why", Cites.SITEMAPS))
    LISTED_CANONICALISED = FindingKind(
        "listed-canonicalised", _W, "Listed but canonicalised",
        "The site's sitemap lists a page that names another as canonical.",
        "List the canonical URL, as the generated sitemaps do.",
        needs=Need.SITEMAPS, fixed=Fixed.LISTED_OR_REMOVED,
        check=Check("in_own_sitemap AND reason = 'canonicalised'", "why", Cites.SITEMAPS))
    LISTED_BLOCKED = FindingKind(
        "listed-blocked", _W, "Listed but blocked",
        "The site's sitemap lists a URL that robots.txt forbids.",
        "Allow it if the block is a mistake. The generated sitemaps leave it out.",
        needs=Need.SITEMAPS, fixed=Fixed.LISTED_OR_REMOVED,
        check=Check("in_own_sitemap AND reason = 'blocked'", "why", Cites.SITEMAPS))

    SITEMAP_HTTP_ERROR = FindingKind(
        "sitemap-http-error", _E, "Sitemaps that cannot be fetched",
        "The sitemap responds with an error or not at all, or its file is missing.",
        "Restore the file, or stop naming it.",
        about=About.SITEMAP, fixed=Fixed.FETCHED_OR_REMOVED)
    SITEMAP_BLOCKED = FindingKind(
        "sitemap-blocked", _E, "Sitemaps that robots.txt forbids",
        "robots.txt forbids Googlebot the sitemap's own address, so Google does not read it.",
        "Allow the address in robots.txt.",
        about=About.SITEMAP)
    SITEMAP_TRUNCATED = FindingKind(
        "sitemap-truncated", _E, "Incomplete sitemap downloads",
        "The download or its gzip data ended early.",
        "Look for a time-out in the generator or a proxy, and write the file ahead of time.",
        about=About.SITEMAP)
    SITEMAP_IS_HTML = FindingKind(
        "sitemap-is-html", _E, "Sitemaps that are web pages",
        "The address gives an HTML page, often a login or an error page served as 200.",
        "Serve the sitemap itself there, without a login.",
        about=About.SITEMAP)
    SITEMAP_MALFORMED = FindingKind(
        "sitemap-malformed", _E, "Malformed sitemaps",
        "The file is not well-formed XML or not a sitemap. Search engines may drop all of it.",
        "Fix the named line. A bare & must be written &amp;.",
        about=About.SITEMAP)
    SITEMAP_NESTED_INDEX = FindingKind(
        "sitemap-nested-index", _E, "Nested indexes",
        "An index lists another index, which search engines do not follow.",
        "List the inner index's children directly, or name both indexes in robots.txt.",
        about=About.SITEMAP)
    SITEMAP_CYCLE = FindingKind(
        "sitemap-cycle", _E, "Index cycles",
        "An index lists itself or an index above it.",
        "Remove that entry.",
        about=About.SITEMAP)
    SITEMAP_TOO_MANY_URLS = FindingKind(
        "sitemap-too-many-urls", _E, "Sitemaps with too many entries",
        "A file may hold 50,000 entries, or 1,000 news articles.",
        "Split the file and list the parts in an index.",
        about=About.SITEMAP)
    SITEMAP_TOO_LARGE = FindingKind(
        "sitemap-too-large", _E, "Sitemaps past 50 MB",
        "A file may be 52,428,800 bytes when unpacked.",
        "Split the file and list the parts in an index.",
        about=About.SITEMAP)
    SITEMAP_OTHER_SPELLING = FindingKind(
        "sitemap-other-spelling", _E, "Sitemaps for another spelling of the site",
        "The sitemap lists the site under another scheme, or with or without www.",
        "Correct the base URL in whatever writes the sitemap.",
        about=About.SITEMAP)
    SITEMAP_EMPTY = FindingKind(
        "sitemap-empty", _W, "Empty sitemaps",
        "The file has no entries, which the schema forbids.",
        "Stop naming it until it has some.",
        about=About.SITEMAP)
    SITEMAP_NAMESPACE = FindingKind(
        "sitemap-namespace", _W, "Wrong sitemap namespaces",
        "The root element or an extension is not in its exact namespace, so search engines ignore it.",
        "Use the namespace that the message names.",
        about=About.SITEMAP)
    SITEMAP_ENCODING = FindingKind(
        "sitemap-encoding", _W, "Sitemaps that are not UTF-8",
        "The protocol allows only UTF-8, and the file is in or declares another encoding.",
        "Save the file as UTF-8, and say so in its XML declaration.",
        about=About.SITEMAP)
    SITEMAP_ELEMENT = FindingKind(
        "sitemap-element", _W, "Repeated or unknown elements",
        "An entry repeats an element that may stand once, or has an unknown one. Names are case-sensitive.",
        "Correct the element's name, or remove it.",
        about=About.SITEMAP)
    SITEMAP_DOCTYPE = FindingKind(
        "sitemap-doctype", _W, "Sitemaps with a DOCTYPE",
        "Sitemaps have no DTD. Its entities were not expanded, and entries that use them were skipped.",
        "Remove the DOCTYPE and write the addresses out.",
        about=About.SITEMAP)
    SITEMAP_NEAR_LIMIT = FindingKind(
        "sitemap-near-limit", _W, "Sitemaps near a limit",
        "The file is past 95% of the entries or bytes allowed.",
        "Make sure that its generator splits it in time.",
        about=About.SITEMAP)
    SITEMAP_PAST_OUR_LIMIT = FindingKind(
        "sitemap-past-our-limit", _W, "Sitemaps past sitechart's limits",
        "The tree is larger or deeper than sitechart reads. The unread part was not judged.",
        "Check the remaining files one at a time.",
        about=About.SITEMAP)
    LOC_INVALID = FindingKind(
        "loc-invalid", _E, "Invalid locations",
        "An entry has no absolute http or https URL of under 2,048 characters.",
        "Write the full, percent-encoded URL in loc.",
        about=About.SITEMAP, needs=Need.SITEMAPS)
    LOC_OUT_OF_SCOPE = FindingKind(
        "loc-out-of-scope", _W, "Locations out of scope",
        "A sitemap may list only URLs at or below its own folder, or those of a host whose robots.txt names it.",
        "Move the sitemap to the root, or name it in that host's robots.txt.",
        about=About.SITEMAP, needs=Need.SITEMAPS)
    LOC_DUPLICATE = FindingKind(
        "loc-duplicate", _W, "Repeated locations",
        "A URL is listed more than once.",
        "List it once.",
        about=About.SITEMAP, needs=Need.SITEMAPS)
    LASTMOD_INVALID = FindingKind(
        "lastmod-invalid", _W, "Invalid lastmod",
        "The value is not a W3C date, or a time lacks its zone.",
        "Write 2026-03-05 or 2026-03-05T10:20:00+00:00.",
        about=About.SITEMAP, needs=Need.SITEMAPS)
    LASTMOD_FUTURE = FindingKind(
        "lastmod-future", _W, "lastmod in the future",
        "The date is more than a day ahead.",
        "Write the time of the last real change.",
        about=About.SITEMAP, needs=Need.SITEMAPS)
    LASTMOD_UNIFORM = FindingKind(
        "lastmod-uniform", _W, "lastmod is the time of generation",
        "Nearly every entry claims to have changed just now. Search engines learn to ignore such dates.",
        "Write each page's own date, or none.",
        about=About.SITEMAP, needs=Need.SITEMAPS)
    LASTMOD_UNTRUE = FindingKind(
        "lastmod-untrue", _W, "lastmod moves on unchanged pages",
        "The site's sitemap moved the date, but the page's main content is the same as last time.",
        "Move the date only when the content changes, as the generated sitemaps do.",
        needs=Need.SITEMAPS | Need.NEW_CRAWL,
        check=Check(
            "untrue_lastmod IS NOT NULL",
            "'its lastmod moved to ' || untrue_lastmod || ', but its content is the same'",
            Cites.SITEMAPS))
    LASTMOD_CHURN = FindingKind(
        "lastmod-churn", _W, "Most pages changed at once",
        "This is usually a rotating block inside the main content. Pages with no date of their own got none.",
        "Name the block with --ignore-selector, or the real content with --content-selector.",
        about=About.SITE, needs=Need.SITEMAPS | Need.NEW_CRAWL)
    PRIORITY_INVALID = FindingKind(
        "priority-invalid", _W, "Invalid priority",
        "The value is not a number from 0.0 to 1.0.",
        "Correct it or leave it out. Google and Bing ignore it.",
        about=About.SITEMAP, needs=Need.SITEMAPS)
    CHANGEFREQ_INVALID = FindingKind(
        "changefreq-invalid", _W, "Invalid changefreq",
        "The value is not always, hourly, daily, weekly, monthly, yearly or never.",
        "Correct it or leave it out. Google and Bing ignore it.",
        about=About.SITEMAP, needs=Need.SITEMAPS)

    HREFLANG_INVALID = FindingKind(
        "hreflang-invalid", _W, "Invalid hreflang",
        "The code is not a language with an optional script and region, or the address is not an absolute URL.",
        "Use codes such as en, en-GB, zh-Hant or x-default, with absolute URLs.",
        about=About.INDEXABLE_PAGE, needs=Need.WHOLE_SITE | Need.HREFLANG)
    HREFLANG_NO_RETURN = FindingKind(
        "hreflang-no-return", _W, "hreflang without a return link",
        "The other page does not name this one, so search engines ignore the pair.",
        "Let every version list all versions.",
        about=About.INDEXABLE_PAGE, needs=Need.WHOLE_SITE | Need.HREFLANG, fixed=Fixed.HREFLANG_RETURN)
    HREFLANG_BAD_TARGET = FindingKind(
        "hreflang-bad-target", _W, "hreflang to pages that cannot be indexed",
        "The alternate redirects, fails, is blocked, is noindex or names another canonical.",
        "Name the indexable URL of that version.",
        about=About.INDEXABLE_PAGE, needs=Need.WHOLE_SITE | Need.HREFLANG, fixed=Fixed.HREFLANG_TARGET)
    HREFLANG_CONFLICT = FindingKind(
        "hreflang-conflict", _W, "Conflicting hreflang",
        "One code names several URLs. None of them was written.",
        "Name one URL for each code.",
        about=About.INDEXABLE_PAGE, needs=Need.WHOLE_SITE | Need.HREFLANG)
    IMAGE_INVALID = FindingKind(
        "image-invalid", _W, "Invalid image entries",
        "An image has no absolute URL, or a page has more than 1,000.",
        "Give each image an absolute image:loc.",
        needs=Need.SITEMAPS)
    VIDEO_INVALID = FindingKind(
        "video-invalid", _W, "Incomplete videos",
        "A video lacks a thumbnail, title, description or address, or has a value out of range.",
        "Supply the field, best in a JSON-LD VideoObject.",
        about=About.INDEXABLE_PAGE, needs=Need.VIDEOS)
    VIDEO_BLOCKED = FindingKind(
        "video-blocked", _W, "Videos that robots.txt forbids",
        "Google may not fetch the video or its thumbnail, so the generated sitemaps leave the video out.",
        "Allow the video and its thumbnail in robots.txt.",
        about=About.INDEXABLE_PAGE, needs=Need.VIDEOS)
    NEWS_OUTDATED = FindingKind(
        "news-outdated", _W, "Old news articles",
        "A news sitemap may list only the articles of the last two days.",
        "Remove older articles, or just their news:news element.",
        about=About.INDEXABLE_PAGE, needs=Need.SITEMAPS)
    NEWS_INVALID = FindingKind(
        "news-invalid", _W, "Incomplete news articles",
        "An article lacks a publication name, a valid language, a W3C date or a title.",
        "Supply the field. The language is two or three letters, zh-cn or zh-tw.",
        about=About.INDEXABLE_PAGE, needs=Need.NEWS)

    MOVED_BROKEN = FindingKind(
        "moved-broken", _E, "Old URLs that lead nowhere",
        "A URL of the old site ends in an error or a loop.",
        "Redirect it to its successor.",
        about=About.OLD_URL)
    MOVED_WRONG_TARGET = FindingKind(
        "moved-wrong-target", _E, "Old URLs that end on the wrong page",
        "The list of old and new URLs names one page, and the redirects end on another.",
        "Correct the redirect, or the list.",
        about=About.OLD_URL)
    MOVED_BLOCKED = FindingKind(
        "moved-blocked", _W, "Old URLs that robots.txt forbids",
        "The old host's robots.txt forbids the URL, so crawlers never see its redirect.",
        "Allow the old URLs in that robots.txt. To check them meanwhile, use --ignore-robots.",
        about=About.OLD_URL)
    MOVED_GONE = FindingKind(
        "moved-gone", _N, "Old URLs that were retired",
        "The old URL responds with 410, which tells search engines that it was removed on purpose.",
        "Nothing, unless the page has a successor to redirect to.",
        about=About.OLD_URL)
    MOVED_TEMPORARY = FindingKind(
        "moved-temporary", _W, "Old URLs with temporary redirects",
        "A hop on the way is temporary, so search engines keep the old URL.",
        "Use 301 or 308 for every hop.",
        about=About.OLD_URL)
    MOVED_TO_HOME = FindingKind(
        "moved-to-home", _W, "Old URLs sent to the home page",
        "Search engines treat a redirect from an inner page to the home page as a soft 404.",
        "Redirect to the matching page, or respond with 410.",
        about=About.OLD_URL)
    MOVED_TO_ONE_PAGE = FindingKind(
        "moved-to-one-page", _W, "Many old URLs sent to one page",
        "Search engines treat redirects from many different pages to one page as soft 404s.",
        "Redirect each to its matching page, or respond with 410.",
        about=About.OLD_URL, fixed=Fixed.ALL_CHECKED)
    MOVED_NOT_INDEXABLE = FindingKind(
        "moved-not-indexable", _W, "Old URLs that end on no indexable page",
        "The old URL stays off the new site, or ends on a page that cannot be indexed.",
        "Redirect it to an indexable page of the new site.",
        about=About.OLD_URL)
    # fmt: on

    @property
    def urgency(self) -> tuple[int, int]:
        return self.severity.rank, list(FindingCode).index(self)


ORPHANS = (FindingCode.ORPHAN, FindingCode.POSSIBLE_ORPHAN)


class Place(Record, frozen=True):
    """Where to fix a finding: a linking page with its anchor text, or a sitemap."""

    url: str
    anchor: str = ""


class Finding(Struct, frozen=True, gc=False):
    code: FindingCode
    severity: Severity
    url: str
    message: str
    sources: tuple[Place, ...] = ()
    source_count: int = 0

    @staticmethod
    def of(code: FindingCode, url: str, message: str, sources: tuple[Place, ...] = (), count: int = 0) -> "Finding":
        return Finding(code, code.severity, url, message, sources, count or len(sources))
