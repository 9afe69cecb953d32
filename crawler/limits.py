"""The fixed limits that a user can meet. docs/limits.md says what happens past each, and a test keeps the two equal.

The first group is set by others. Most of the rest are judgements, and have beside them what they trade off.
"""

MIB = 1024 * 1024
DAY = 86_400

# The sitemap protocol and Google's rules.
URL_LENGTH = 2_047  # the protocol wants fewer than 2,048 characters
FILE_URLS = 50_000
FILE_BYTES = 50 * MIB
NEWS_URLS = 1_000
NEWS_AGE = 2 * DAY
PAGE_IMAGES = 1_000
GOOGLE_HTML_BYTES = 2 * MIB  # Googlebot reads no further

# What one response may cost.
PAGE_BYTES = 16 * MIB  # eight times what Google reads. A worker holds a body of this size for each connection
HEADER_BYTES = 128 * 1024  # aiohttp's own 8 KiB would refuse real pages with a long security policy or Link header
ROBOTS_BYTES = 512 * 1024  # RFC 9309 asks for at least 500 KiB
# A few kilobytes of tangled tags can take any time and memory. These are far above what a real page needs, and low
# enough that one such page stalls neither the crawl nor the machine.
PARSE_SECONDS = 8
PARSE_BYTES = 400 * MIB
HOPS = 20  # as many as a browser follows
CONTENT_CODINGS = 4  # real responses have one or two, and each can unpack to PAGE_BYTES
REFRESH_SECONDS = 30  # a page that waits longer is meant to be read: its refresh is a time-out or a ticker
BROWSER_CONNECTIONS = 6  # as many as a browser opens to one host

# What a tree of existing sitemaps may cost.
SITEMAP_BYTES = 100 * MIB  # twice the protocol's limit, so that a file that is too large is still read
SITEMAP_DEPTH = 5  # the protocol allows one level. Sites nest more, but a generator may nest without end
SITEMAP_FILES = 50_001  # a full index and its children
SITEMAP_ENTRIES = 2_000_000  # forty times the protocol's limit. It bounds the work for a file of tiny entries
SITEMAP_ENTRY_MARKUP = 200_000  # an entry is held whole in memory. This has room for 1,000 images many times over
SITEMAP_LOST_ENTRIES = 50_000  # a full file's worth. Each costs an attempt at repair
LIST_BYTES = 500 * MIB  # a workbook's XML is several times the size of its cells, so this is above SITEMAP_BYTES
WORKBOOK_MEMORY = 2_048 * MIB  # room for a full sheet of a million rows and a dozen columns
MOVED_TO_ONE_PAGE = 5  # a few pages may really have been merged. More look like a catch-all rule

# When to stop requesting.
FAMILY_SAMPLE = (
    25  # URLs that show nothing new. If one in five of a family is real, one is among them 99.6% of the time
)
TRAP_ALLOWANCE = 10_000  # room for a long series of short pages, and still an end if that is a trap after all
PROBED_FOLDERS = 50  # each costs requests for pages that do not exist, which the owner sees in the logs
CHALLENGE_STREAK = 5  # one folder may be protected on purpose. Going on after many invites a ban
THROTTLE_STREAK = 8  # a host that still refuses after this many pauses is not asking for a slower pace
LONGEST_WAIT = 300  # seconds. Obeying any Retry-After would let one header stall a scheduled run for hours
INCIDENT_STREAK = 5  # fewer would stop for every few broken links, and more would hold back more responses
INCIDENT_SECONDS = 60  # long enough for a restart or a deploy. A longer outage is left to the next run
OTHER_HOST_WAIT = 90  # seconds. A side host must not hold up the results of the site itself
SUBDOMAINS = 200  # a site with a subdomain for each user would otherwise never end
ROBOTS_AGE = DAY  # RFC 9309, section 2.4

# How many of the files that pages load are checked in one run.
SAMPLED_SIZES = 200  # a picture may have a dozen sizes, and those of one site tend to fail together
RESAMPLED_SIZES = 40  # a smaller sample, which only has to notice that they have all stopped working
MUCH_LOADED_FILES = 200  # room for a theme's files, of which one that breaks harms every page
ROTATED_FILES = 1_000  # more would find a lost file sooner, at the cost of requests in every run
CHECKS_PER_PAGE = 10  # so that --max-pages also bounds the requests for files

# Memory between runs.
RESUME_WITHIN = DAY  # older responses are too stale to publish as this crawl's
GRACE = 7 * DAY  # long enough to mend a fault after a weekend, and short enough that dead pages do not linger
VALIDATOR_AGE = 7 * DAY  # a header can change behind a 304, and this is how long that may go unseen
EXTERNAL_FRESH = 7 * DAY  # so that a nightly crawl asks other people's servers once a week
RECHECK = 90 * DAY  # a page that returns within this time keeps its lastmod. Longer, the state only grows
UNSENT_AGE = 30 * DAY  # by then search engines have found the change in the sitemaps
INDEXNOW_BATCH = 10_000  # the most that IndexNow takes in a request
KEPT_ROLLBACKS = 10  # each is a full copy of the sitemaps
KEPT_RUNS = 30  # a month of nightly runs. Each keeps its pages and findings on disk
KEPT_MONTHLY = 730 * DAY  # two years, so that any month can be compared with the one a year before
CLOCK_LEAP = 100 * DAY  # more than lies between the runs of even a quarterly schedule

# Findings and exports.
NAMED_SOURCES = 5  # enough to find the link. A menu's link would name every page
DEEP_CLICKS = 5  # lower, and the ordinary pagination of most sites would be reported
EXTRACTED_VALUES = 100  # they are stored with the page, and a broad selector matches thousands
SUGGESTED_PAGES = 10_000  # bounds the audit's time and memory, and is more than anybody will act on
SLOW_RESPONSE_MS = 1_800  # a slower first byte counts as poor in Google's guidance on web performance
SHEET_ROWS = 1_048_576  # Excel's limit

# What a user's query may cost, for each QUERY_URLS of the site or part of that. A join that has run away must fail
# before it fills the machine, while honest queries need more on a larger site.
QUERY_URLS = 250_000
QUERY_MEMORY = 1024 * MIB
QUERY_DISK = 2048 * MIB

# The HTML report is one file with its rows inside. These keep it small enough to mail and quick to open.
REPORT_PAGES = 12_000
REPORT_FINDINGS = 12_000
REPORT_LINKS = 40_000
REPORT_ROWS = 5_000
