"""Which repository an argument names, and why one is missing."""

from urllib.parse import urlsplit

from crawler.catalog.outcomes import github_url, outcomes_of
from crawler.errors import BadUsage
from crawler.github.keys import GITHUB
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.urls.github import repo_name


def find_key(db: Database, text: str) -> str | None:
    """The current key for OWNER/REPO in any case, an old name, or any URL of a repository."""
    hosts = [urlsplit(github_url(db)).netloc.lower()]
    name = repo_name(text, hosts) or repo_name(f"{GITHUB}/{text.strip()}")
    if name is None:
        return None
    renamed = db.value("SELECT new_key FROM renames WHERE old_key = ?", name.lower())
    return str(renamed or name.lower())


def key_of(db: Database, text: str) -> str:
    if key := find_key(db, text):
        return key
    namesake = db.value(
        "SELECT name FROM ranked WHERE kind <> 'page' AND key LIKE ? ESCAPE '!'"
        " ORDER BY score DESC, key LIMIT 1",
        f"%/{like_literal(text.lower())}",
    )
    hint = f" Did you mean {namesake}?" if namesake else ""
    raise BadUsage(f"'{text}' is not OWNER/REPO or a repository's URL.{hint}")


def like_literal(text: str) -> str:
    """`text` for a LIKE with ESCAPE '!'."""
    return text.replace("!", "!!").replace("%", "!%").replace("_", "!_")


def why_missing(storage: Storage, db: Database, key: str) -> str:
    if met := outcomes_of(storage, db, [key]).get(key):
        found_on = f", found on {met.found_on}" if met.found_on else ""
        return f"{met.outcome} ({met.reason}){found_on}"
    return "no crawl has met it"
