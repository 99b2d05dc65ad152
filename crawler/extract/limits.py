"""Bounds on what an untrusted page can cost. Size, time and URL length are Scrapy settings."""

MAX_LINKS_PER_PAGE = 100_000
MAX_NESTING = 1_000
MAX_REDIRECTS = 10
# The sitemap protocol allows 50 MB, which is more than DOWNLOAD_MAXSIZE.
MAX_SITEMAP_BYTES = 64 * 1024 * 1024
# How much of a README or a page the search index gets.
MAX_TEXT_CHARS = 8_000
