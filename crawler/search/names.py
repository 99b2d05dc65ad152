"""Which repository or link an argument names, and why one is missing."""

from urllib.parse import urlsplit

from crawler.catalog.outcomes import github_url, outcomes_of
from crawler.catalog.renames import current_key
from crawler.errors import BadUsage, CrawlerError
from crawler.search.sites import site_key
from crawler.search.text import squashed
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.urls.github import GITHUB, repo_name


class NotInCatalog(CrawlerError):
    """The repository, link or list that was asked for is gone, or no crawl has met it."""


def find_key(db: Database, text: str) -> str | None:
    """The key of a repository or of a listed link. A project's own site names the project."""
    if key := _repo_key(db, text):
        return key
    site = site_key(text) if "." in text or "://" in text else None
    return site and (db.value("SELECT key FROM link_keys WHERE site = ? LIMIT 1", site) or site)


def share_of_name(typed: str, key: str, title: str | None) -> float:
    """How much of the repository's name or the thing's title `typed`, squashed, is the start of."""
    share = 0.0
    for name in {title, None if "//" in key else key.partition("/")[2]}:
        if name and (spelled := squashed(name)) and spelled.startswith(typed):
            share = max(share, len(typed) / len(spelled))
    return share


def _repo_key(db: Database, text: str) -> str | None:
    """The current key for OWNER/REPO in any case, an old name, or any URL of a repository."""
    hosts = [urlsplit(github_url(db)).netloc.lower()]
    name = repo_name(text, hosts) or repo_name(f"{GITHUB}/{text.strip()}")
    return current_key(db, name.lower()) if name else None


def key_of(db: Database, text: str) -> str:
    """A repository's key."""
    if key := _repo_key(db, text):
        return key
    raise BadUsage(f"'{text}' is not OWNER/REPO or a repository's URL.{name_hint(db, text)}")


def name_hint(db: Database, text: str) -> str:
    namesake = db.value(
        "SELECT name FROM ranked WHERE kind <> 'page'"
        " AND (key LIKE ? ESCAPE '!' AND kind <> 'link' OR lower(title) = ?)"
        " ORDER BY score DESC, key LIMIT 1",
        f"%/{like_literal(text.lower())}",
        text.lower(),
    )
    return f" Did you mean {namesake}?" if namesake else ""


def like_literal(text: str) -> str:
    """`text` for a LIKE with ESCAPE '!'."""
    return text.replace("!", "!!").replace("%", "!%").replace("_", "!_")


def why_missing(storage: Storage, db: Database, key: str) -> str:
    if met := outcomes_of(storage, db, [key]).get(key):
        if met.outcome == Outcome.OK:
            return "it was fetched, but is not indexed yet"
        found_on = f", found on {met.found_on}" if met.found_on else ""
        return f"{met.outcome} ({met.reason}){found_on}"
    return "no crawl has met it"
