"""Add suggestions to a report."""

from collections.abc import Collection, Sequence

from crawler.audit.findings import Finding, FindingKind, Report, WrittenLink
from crawler.audit.list_pages import ListPage
from crawler.audit.suggestions.paste import paste_line
from crawler.audit.suggestions.ranking import suggest
from crawler.github.keys import GITHUB
from crawler.storage.database import Database

SUGGESTIONS = 10


def add_suggestions(
    db: Database,
    report: Report,
    links: Sequence[WrittenLink],
    own_repo: str | None,
    hosts: Collection[str],
    pages: Sequence[ListPage] = (),
) -> None:
    """With `pages` that have their Markdown, a suggestion is written as its neighbours are."""
    texts = {page.links[0].file: page.text for page in pages if page.links}
    last_entries = {link.section: link for link in links if link.is_entry}
    for found in suggest(db, links, own_repo, hosts, SUGGESTIONS):
        above = last_entries[found.sections[0]]
        url = f"{GITHUB}/{found.repo}"
        link = WrittenLink(
            url,
            title=found.description,
            section=above.section,
            page=above.page,
            file=above.file,
            line=above.line,
        )
        paste = paste_line(found.title, url, found.description, above, texts.get(above.file))
        detail = f"on {', '.join(found.lists)}"
        report.findings.append(
            Finding(FindingKind.SUGGESTION, link, detail, repo=found.repo, paste=paste)
        )
