"""A page of a published list, as it was just fetched."""

from collections.abc import Collection
from typing import NamedTuple

from lxml import etree

from crawler.audit.list_pages import ListPage, read_markdown, read_rendered
from crawler.errors import UnreadablePage
from crawler.extract.lists.markup import parse_fragment
from crawler.github import read_repository, readme_element
from crawler.github.keys import DEFAULT_README


class PublishedPage(NamedTuple):
    """The Markdown if the API gave it, or else GitHub's rendering."""

    repo: str
    file: str
    is_readme: bool
    markdown: str | None = None
    html: str = ""
    is_truncated: bool = False

    def read(self, hosts: Collection[str]) -> ListPage:
        if self.markdown is None:
            page = read_rendered(parse_fragment(self.html), self.repo, self.file, hosts)
        else:
            page = read_markdown(self.markdown, self.repo, self.file, hosts)
        for link in page.links:
            link.page = None if self.is_readme else page.path
        if self.is_truncated:
            # Their headings may be in the part that was cut off.
            page.links = [link for link in page.links if not link.href.startswith("#")]
        return page


def from_html(html: bytes, repo: str, file: str | None) -> PublishedPage:
    """`file` is None for a home page. Raises UNREADABLE."""
    facts = None if file else read_repository(html)
    root, readme_file = readme_element(html, is_sub_page=bool(file))
    if root is None:
        raise UnreadablePage("it has no README")
    return PublishedPage(
        facts.repo if facts else repo,
        file or readme_file or DEFAULT_README,
        is_readme=not file,
        html=etree.tostring(root, method="html", encoding="unicode", with_tail=False),
        is_truncated=bool(facts and facts.readme_truncated),
    )
