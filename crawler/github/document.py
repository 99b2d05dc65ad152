"""Convert a README to Markdown. It is apart from `pages`, which a crawl must import quickly."""

from lxml import etree

from crawler.extract.document import PageDocument, absolute_url
from crawler.extract.html import drop_unshown, parse_html, shown_text
from crawler.extract.lists.markup import is_picture_wrapper
from crawler.extract.markdown import to_markdown
from crawler.github.pages import picture_url, readme_element
from crawler.urls.github import DEFAULT_README


def read_readme_document(
    html: bytes, repo: str, url: str, file: str | None = None
) -> PageDocument | None:
    """Return a README as Markdown, from the home page or, given its "REF/PATH", its own page."""
    article, named_file = readme_element(html, is_sub_page=file is not None)
    if article is None:
        return None
    for link in filter(is_picture_wrapper, article.findall(".//a")):
        link.tag = "span"
    for image in article.iter("img"):
        image.set("src", picture_url(image, repo, file or named_file or DEFAULT_README))
    page = parse_html(etree.tostring(article, method="html", encoding="unicode", with_tail=False))
    drop_unshown(page)
    body = page.select("body")[0]
    heading = body.select_one("h1")
    title = (heading and shown_text(heading)) or repo
    markdown = to_markdown(body, lambda href: absolute_url(href, url))
    return PageDocument(title, markdown, None, None) if markdown else None
