"""Writes the records of repositories, one for each id, whatever its names have been."""

from collections.abc import Sequence

from crawler.catalog.batch import Batch, TableRow, read_rows, write_rows
from crawler.catalog.events import Change, repo_event
from crawler.catalog.records import REPO_FIELDS, RepoRecord, to_columns
from crawler.catalog.renames import add_rename, current_keys, forget_renames
from crawler.catalog.results import FetchResult
from crawler.catalog.visits import read_visits
from crawler.storage.outcomes import Outcome

COLUMNS = (
    "id",
    "key",
    "first_pass",
    "gone_at",
    "readme_digest",
    *(name for name in REPO_FIELDS if name != "id"),
)
# Not every source gives these, and a source's silence is no reason to forget them.
REMEMBERED = ("language", "created_at", "pushed_at")


def write_repos(batch: Batch, results: Sequence[FetchResult]) -> dict[str, str]:
    """Store the records. Returns the new names of any that were stored under another key."""
    rows: dict[int, TableRow] = {}
    for result in results:
        assert result.content and result.content.record
        row = to_columns(RepoRecord, result.content.record)
        row |= {"key": result.key, "first_pass": batch.pass_id or 0, "gone_at": None}
        row["readme_digest"] = result.content.main_digest
        rows[row["id"]] = row
        batch.texts[result.key] = result.content.text

    former_keys = {}
    stored = read_rows(batch.db, "repos", COLUMNS, rows)
    for repo_id, old in stored.items():
        row = rows[repo_id]
        row["depth"] = min(old["depth"], row["depth"])
        row["first_pass"] = old["first_pass"]
        row |= {name: row[name] or old[name] for name in REMEMBERED}
        batch.replace_raw_page(old["html_sha256"], row["html_sha256"])
        if old["key"] != row["key"]:
            former_keys[old["key"]] = row["repo"]
        if old["gone_at"] or old["key"] != row["key"]:
            _mark_targets_stale(batch, old["key"])
        if row["archived"] and not old["archived"]:
            batch.events.append(repo_event(Change.ARCHIVED, row["repo"], row["description"]))

    by_key = {row["key"]: row for row in rows.values()}
    for repo_id in _take_names(batch, by_key):
        stored.pop(repo_id, None)
    pairs = [(stored.get(row["id"]), row) for row in by_key.values()]
    written = write_rows(batch.db, "repos", "id", pairs)
    batch.stale.update(row["key"] for row in written)
    batch.db.execute_values(
        "INSERT INTO star_history VALUES {} ON CONFLICT (repo_id, day)"
        " DO UPDATE SET stars = excluded.stars WHERE star_history.stars <> excluded.stars",
        [(r["id"], r["fetched_at"][:10], r["stars"]) for r in written if r["stars"] is not None],
    )
    for key in former_keys.keys() - by_key.keys():
        batch.forget_text(key)
    return {key: name for key, name in former_keys.items() if key not in by_key}


def _take_names(batch: Batch, by_key: dict[str, TableRow]) -> list[int]:
    """Delete the records whose names have passed to other repositories. Returns their ids."""
    db = batch.db
    deleted = []
    for repo_id, key, sha256 in db.rows_in(
        "SELECT id, key, html_sha256 FROM repos WHERE key IN ({})", by_key
    ):
        if repo_id != by_key[key]["id"]:
            _mark_targets_stale(batch, key)
            db.execute("DELETE FROM repos WHERE id = ?", repo_id)
            batch.replace_raw_page(sha256, None)
            deleted.append(repo_id)
    batch.stale |= forget_renames(db, by_key)
    return deleted


def write_rename(batch: Batch, old_key: str, new_name: str) -> None:
    db = batch.db
    former_keys = current_keys(db, [old_key, new_name.lower()])
    name = add_rename(db, old_key, new_name)
    if not name:
        return
    new_key = name.lower()
    # Lists are full of names that were old before the first crawl.
    visit = read_visits(db, [old_key]).get(old_key)
    was_known = bool(visit and visit.fetched_at and visit.outcome != Outcome.MOVED)
    query = "SELECT description FROM repos WHERE key IN (?, ?)"
    event = repo_event(Change.RENAMED, name, db.value(query, old_key, new_key))
    batch.events.append(event._replace(title=old_key, is_news=int(was_known)))
    batch.stale |= {old_key, new_key, *former_keys.values()}


def write_gone(batch: Batch, key: str) -> None:
    """Mark a repository as gone. Its record stays, as the last that was known."""
    batch.stale.add(key)
    for repo, description in batch.db.rows(
        "UPDATE repos SET gone_at = ? WHERE key = ? AND gone_at IS NULL"
        " RETURNING repo, description",
        batch.stamp,
        key,
    ):
        batch.events.append(repo_event(Change.GONE, repo, description))
        _mark_targets_stale(batch, key)


def _mark_targets_stale(batch: Batch, key: str) -> None:
    targets = batch.db.rows(
        "SELECT target_key FROM current_links WHERE source_key = ? AND target_key IS NOT NULL", key
    )
    batch.stale.update(target for (target,) in targets)
