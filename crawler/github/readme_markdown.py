"""A stored README as Markdown."""

from lxml import etree

from crawler.extract.document import PageDocument, absolute_url
from crawler.extract.html import drop_unshown, parse_html, shown_text
from crawler.extract.lists.markup import blob_path
from crawler.extract.markdown import to_markdown
from crawler.github.pages import readme_element
from crawler.urls.github import DEFAULT_README


def read_readme_document(
    html: bytes, repo: str, url: str, file: str | None = None
) -> PageDocument | None:
    """From the home page of `repo` at `url` or, given its "REF/PATH", the README's own page."""
    article, named_file = readme_element(html, is_sub_page=file is not None)
    if article is None:
        return None
    page = parse_html(etree.tostring(article, method="html", encoding="unicode", with_tail=False))
    drop_unshown(page)
    body = page.select("body")[0]
    for image in body.select("img[src]"):
        # GitHub shows other sites' pictures through a proxy, and its own from /raw/.
        source = image.attr("data-canonical-src") or image.attr("src") or ""
        if ":" not in source and not source.startswith("//"):
            path = blob_path(source, repo, file or named_file or DEFAULT_README)
            source = path.replace(f"/{repo}/blob/", f"/{repo}/raw/", 1)
        image.attrs["src"] = source
    heading = body.select_one("h1")
    title = (heading and shown_text(heading)) or repo
    markdown = to_markdown(body, lambda href: absolute_url(href, url))
    return PageDocument(title, markdown, None, None) if markdown else None
