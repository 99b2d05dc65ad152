"""What a list's stored pages show with no request: slips, dead anchors and dead sub-pages."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.list_pages import UNREADABLE, ListPage, read_rendered
from crawler.audit.routes import route_published
from crawler.catalog.results import Kind, unpack_outlinks
from crawler.catalog.visits import Visit, read_visits
from crawler.errors import StorageError
from crawler.github import readme_element
from crawler.github.keys import DEFAULT_README, blob_url, sub_page_key
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawStore
from crawler.urls.github import blob_file


def visits_of_pages(db: Database, key: str) -> dict[str, Visit]:
    """The README's under "", and that of each sub-page that is still linked under its path."""
    visits: dict[str, Visit] = {}
    paths = {key: ""}
    while found := read_visits(db, sorted(paths)):
        visits |= {paths[each]: visit for each, visit in found.items()}
        paths = {
            sub_page_key(blob[0], path): path
            for visit in found.values()
            if visit.outcome != Outcome.GONE
            for outlink in unpack_outlinks(visit.leads)
            if outlink.kind == Kind.SUB_PAGE and (blob := blob_file(outlink.url))
            if (path := blob[1].partition("/")[2]) not in visits
        }
    return visits


def read_off_pages(
    visits: Mapping[str, Visit],
    repo: str,
    stored_links: Sequence[WrittenLink],
    raw: RawStore,
    hosts: Collection[str],
    *,
    is_truncated: bool,
    warn: Callable[[str], None],
) -> Iterator[Finding]:
    for path, visit in visits.items():
        if path and visit.outcome == Outcome.GONE:
            link = WrittenLink(blob_url(repo, f"HEAD/{path}"), title=path)
            yield Finding(FindingKind.GONE, link, f"a sub-page, {visit.reason}")
            continue
        if path and visit.outcome not in (Outcome.OK, Outcome.MOVED):
            warn(f"The last try to read {path} ended in: {visit.reason}.")
        page = None
        try:
            page = _read_raw_page(visit, repo, path, raw, hosts)
        except (*UNREADABLE, StorageError) as error:
            warn(f"Not checked for anchors and slips, {path or 'the README'}: {error}")
        if page is None:
            links = [link for link in stored_links if link.page == (path or None)]
            page = ListPage(repo, DEFAULT_README, links, anchors=set(), sub_pages=[])
        for finding in route_published(page, hosts):
            if not isinstance(finding, Finding):
                continue
            # The heading of an anchor may be in the part that was cut off.
            if path or not is_truncated or finding.kind == FindingKind.MALFORMED:
                finding.link.page = path or None
                yield finding


def _read_raw_page(
    visit: Visit, repo: str, path: str, raw: RawStore, hosts: Collection[str]
) -> ListPage | None:
    if not visit.html_sha256:
        return None
    root, file = readme_element(raw.get(visit.html_sha256), is_sub_page=bool(path))
    file = f"HEAD/{path}" if path else file or DEFAULT_README
    return None if root is None else read_rendered(root, repo, file, hosts)
