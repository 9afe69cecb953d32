"""What the sitemap extensions can say about a page: hreflang, images, videos and news."""

from crawler.model import Record


class Field(Record, frozen=True, array_like=True):
    """A child element of a video."""

    name: str
    text: str
    attributes: tuple[tuple[str, str], ...] = ()


Video = tuple[Field, ...]


class Article(Record, frozen=True):
    publication: str
    language: str
    published: int
    title: str


class SitemapExtensions(Record, frozen=True):
    """What the sitemap extensions say about one page."""

    alternates: tuple[tuple[str, str], ...] = ()  # code, URL
    images: tuple[str, ...] = ()
    videos: tuple[Video, ...] = ()
    article: Article | None = None
    spelling: str = ""  # the URL to list, where the server redirects its normal form to other escapes
