"""Where sitemaps usually are."""

import re

USUAL_PATH = "/sitemap.xml"
_NAMED_LIKE_ONE = re.compile(r"//[^/]*/[^?]*(sitemap[^?]*|\.xml(\.gz)?)(\?|$)", re.I)


def is_named_like_a_sitemap(url: str) -> bool:
    return bool(_NAMED_LIKE_ONE.search(url))
