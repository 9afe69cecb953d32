"""Tells the sitemap.html that we publish from the site's pages.

It links to every published URL. If those links counted, no page could become an orphan or leave the sitemaps.
"""

# Every release has written this style sheet, so it also serves as the page's signature.
HTML_SITEMAP_STYLE = (
    ":root{color-scheme:light dark}body{font:1rem/1.6 system-ui,sans-serif;max-width:60rem;margin:2rem auto;"
    "padding:0 1rem}ul{columns:22rem;padding-left:1.2rem}li{break-inside:avoid;overflow-wrap:anywhere}"
)


def is_our_html_sitemap(html: str) -> bool:
    return html.find(HTML_SITEMAP_STYLE, 0, 1_000) >= 0
