"""Find the repository, link or list that an argument names, or say why it is missing."""

from collections.abc import Sequence
from difflib import get_close_matches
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

NAMESAKES = """
    SELECT name FROM ranked
    WHERE kind <> 'page' AND (key LIKE ? ESCAPE '!' AND kind <> 'link' OR lower(title) = ?)
    ORDER BY score DESC, key LIMIT 3
"""
LISTS = "FROM list_weights w JOIN ranked d ON d.key = w.key"
BEST_LIST_NAMED = f"""
    SELECT w.id, w.key {LISTS} WHERE w.key LIKE ? ESCAPE '!' ORDER BY d.score DESC, w.key LIMIT 1
"""
LISTS_WORST_FIRST = f"SELECT w.key {LISTS} ORDER BY d.score, w.key DESC"


class NotInCatalog(CrawlerError):
    """The repository, link or list that was asked for is gone, or no crawl has met it."""


def find_key(db: Database, text: str) -> str | None:
    """The key of a repository or of a listed link. A project's own site names the project."""
    site = site_key(text) if "." in text or "://" in text else None
    listed = site and db.value("SELECT key FROM link_keys WHERE site = ? LIMIT 1", site)
    return listed or _repo_key(db, text) or site


def key_of(db: Database, text: str, argument: str | None = None) -> str:
    """The current key of the repository that `text` names."""
    if key := _repo_key(db, text):
        return key
    meant = namesakes(db, text)
    message = f"'{text}' is not OWNER/REPO or a repository's URL.{did_you_mean(meant)}"
    raise BadUsage(message, argument=argument, suggestions=meant)


def find_list(db: Database, text: str, argument: str | None = None) -> tuple[int, str]:
    """The id and key of a fetched list. A name with no owner stands for the best list so named."""
    found = db.row(BEST_LIST_NAMED, f"%/{like_literal(text.strip().lower())}")
    if not found and "/" in text:
        found = db.row("SELECT id, key FROM repos WHERE key = ?", key_of(db, text, argument))
    if found:
        return found[0], found[1]
    by_name = {key.partition("/")[2]: key for (key,) in db.rows(LISTS_WORST_FIRST)}
    name = text.lower().rstrip("/").rpartition("/")[2]
    close = get_close_matches(name if "awesome" in name else f"awesome-{name}", by_name, 3, 0.85)
    meant = [by_name[each] for each in close]
    message = f"The list {text} is not in the catalog.{did_you_mean(meant)}"
    raise NotInCatalog(message, argument=argument, suggestions=meant)


def namesakes(db: Database, text: str) -> list[str]:
    """The best few repositories and links that are called `text`."""
    name = text.lower()
    return [found for (found,) in db.rows(NAMESAKES, f"%/{like_literal(name)}", name)]


def did_you_mean(names: Sequence[str]) -> str:
    """A sentence to end a message with, or "" if there are no names."""
    return f" Did you mean {' or '.join(names)}?" if names else ""


def names_of(key: str, title: str | None) -> set[str]:
    """The squashed names that a thing goes by: its title, and its repository's name."""
    repository = "" if "//" in key else key.partition("/")[2]
    return {squashed(title or ""), squashed(repository)} - {""}


def like_literal(text: str) -> str:
    """Escape `text` for a LIKE with ESCAPE '!'."""
    return text.replace("!", "!!").replace("%", "!%").replace("_", "!_")


def why_missing(storage: Storage, db: Database, key: str) -> str:
    """What became of a repository that is not indexed, as part of a sentence."""
    if met := outcomes_of(storage, db, [key]).get(key):
        if met.outcome == Outcome.OK:
            return "it was fetched, but is not indexed yet"
        found_on = f", found on {met.found_on}" if met.found_on else ""
        return f"{met.outcome} ({met.reason}){found_on}"
    return "no crawl has met it"


def _repo_key(db: Database, text: str) -> str | None:
    """The current key for OWNER/REPO in any case, an old name, or any URL of a repository."""
    hosts = [urlsplit(github_url(db)).netloc.lower()]
    name = repo_name(text, hosts) or repo_name(f"{GITHUB}/{text.strip()}")
    return current_key(db, name.lower()) if name else None
