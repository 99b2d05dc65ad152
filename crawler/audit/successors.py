"""Living projects that curators file beside one that is gone or archived."""

from collections.abc import Collection, Iterable

from crawler.audit.findings import Finding, Report, WrittenLink
from crawler.search.alternatives import similar_to
from crawler.search.names import find_key
from crawler.search.profiles import Profile, read_listings, read_profiles
from crawler.storage.database import Database
from crawler.urls.github import repo_name

SUCCESSORS = 3
CANDIDATES = 10


def add_successors(db: Database, report: Report, links: Iterable[WrittenLink]) -> None:
    over = [each for each in report.findings if each.is_over and each.link.is_entry]
    # The catalog may not know yet what this run found.
    ended = {find_key(db, each.link.href) for each in over}
    carried = {(repo_name(link.href) or "").lower() for link in links} if over else set()
    for finding in over:
        if key := find_key(db, finding.link.href):
            names = _successors(db, key, finding, ended)
            # Those that could take its place come before those that the list already has.
            finding.successors = sorted(names, key=lambda name: name.lower() in carried)[
                :SUCCESSORS
            ]


def _successors(db: Database, key: str, finding: Finding, ended: Collection[object]) -> list[str]:
    listings = read_listings(db, [key]).get(key, [])
    # What is gone has no profile, but the lists still describe it.
    unranked = Profile(key, key, finding.link.description, listings=listings)
    profile = next(iter(read_profiles(db, [key])), unranked)
    rows = similar_to(db, profile, finding.link.title or "", CANDIDATES)
    # Only a repository that was fetched is known to be alive.
    names = {row["repo"].lower(): row["repo"] for row in rows if row["repo"] and row["fetched"]}
    sections = {(each.source_key, each.section_json) for each in listings if each.is_entry}
    theirs = read_listings(db, names)
    return [
        name
        for other, name in names.items()
        if other not in ended
        and any((each.source_key, each.section_json) in sections for each in theirs.get(other, ()))
    ]
