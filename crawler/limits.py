"""Every fixed limit. docs/limits.md explains them, and a test keeps the two equal."""

MIB = 1024 * 1024
DAY = 86_400

# The sitemap protocol and Google's rules.
URL_LENGTH = 2_047
FILE_URLS = 50_000
FILE_BYTES = 50 * MIB
NEWS_URLS = 1_000
NEWS_AGE = 2 * DAY
PAGE_IMAGES = 1_000
GOOGLE_HTML_BYTES = 2 * MIB

# What one answer may cost.
PAGE_BYTES = 16 * MIB
HEADER_BYTES = 128 * 1024
ROBOTS_BYTES = 512 * 1024
PARSE_SECONDS = 8
PARSE_BYTES = 400 * MIB
HOPS = 20

# What a tree of existing sitemaps may cost.
SITEMAP_BYTES = 100 * MIB
SITEMAP_DEPTH = 5
SITEMAP_FILES = 50_001

# When to stop asking.
BARREN_PAGES = 200
CHALLENGE_STREAK = 5
THROTTLE_STREAK = 8
LONGEST_WAIT = 300

# Memory between runs.
RESUME_WITHIN = DAY
GRACE = 7 * DAY
RECHECK = 90 * DAY
UNSENT_AGE = 30 * DAY
INDEXNOW_BATCH = 10_000

# The HTML report.
REPORT_PAGES = 12_000
REPORT_EXAMPLES = 500
