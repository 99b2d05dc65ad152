"""One record a repository id, whatever its names have been."""

from collections.abc import Sequence

from crawler.catalog.batch import Batch
from crawler.catalog.events import Change, repo_event
from crawler.catalog.records import REPO_FIELDS, RepoRecord, to_columns
from crawler.catalog.results import FetchResult
from crawler.catalog.rows import TableRow, read_rows, write_rows
from crawler.catalog.visits import read_visits
from crawler.storage.outcomes import Outcome

COLUMNS = ("id", "key", "first_pass", "gone_at", *(name for name in REPO_FIELDS if name != "id"))
# Not every source gives these, and a source's silence is no reason to forget them.
REMEMBERED = ("language", "created_at", "pushed_at")


def write_repos(batch: Batch, results: Sequence[FetchResult]) -> dict[str, str]:
    """Store the records. Returns the new names of any that were stored under another key."""
    rows: dict[int, TableRow] = {}
    for result in results:
        assert result.content and result.content.record
        row = to_columns(RepoRecord, result.content.record)
        row |= {"key": result.key, "first_pass": batch.pass_id or 0, "gone_at": None}
        rows[row["id"]] = row
        batch.texts[result.key] = result.content.text

    former_keys = {}
    stored = read_rows(batch.db, "repos", COLUMNS, rows)
    for repo_id, old in stored.items():
        row = rows[repo_id]
        row["depth"], row["first_pass"] = min(old["depth"], row["depth"]), old["first_pass"]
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
    """A name can pass to another repository. Returns the ids of the records that gave way."""
    db, deleted = batch.db, []
    for repo_id, key, sha256 in db.rows_in(
        "SELECT id, key, html_sha256 FROM repos WHERE key IN ({})", by_key
    ):
        if repo_id != by_key[key]["id"]:
            _mark_targets_stale(batch, key)
            db.execute("DELETE FROM repos WHERE id = ?", repo_id)
            batch.replace_raw_page(sha256, None)
            deleted.append(repo_id)
    query = "DELETE FROM renames WHERE old_key IN ({}) RETURNING old_key, new_key"
    batch.stale.update(key for keys in db.rows_in(query, by_key) for key in keys)
    return deleted


def write_rename(batch: Batch, old_key: str, new_name: str) -> None:
    db = batch.db
    onward = db.value("SELECT new_name FROM renames WHERE old_key = ?", new_name.lower())
    if onward and onward.lower() != old_key:
        new_name = onward
    new_key = new_name.lower()
    if db.value("SELECT new_key FROM renames WHERE old_key = ?", old_key) == new_key:
        return
    undone = db.rows(
        "DELETE FROM renames WHERE old_key IN (?, ?) RETURNING new_key", old_key, new_key
    )
    batch.stale.update(key for (key,) in undone)
    db.execute(
        "UPDATE renames SET new_key = ?, new_name = ? WHERE new_key = ?", new_key, new_name, old_key
    )
    db.upsert(
        "renames", "old_key", [{"old_key": old_key, "new_key": new_key, "new_name": new_name}]
    )
    # Lists are full of names that were old before the first crawl.
    visit = read_visits(db, [old_key]).get(old_key)
    was_known = bool(visit and visit.fetched_at and visit.outcome != Outcome.MOVED)
    query = "SELECT description FROM repos WHERE key IN (?, ?)"
    event = repo_event(Change.RENAMED, new_name, db.value(query, old_key, new_key))
    batch.events.append(event._replace(title=old_key, is_news=int(was_known)))
    batch.stale |= {old_key, new_key}


def write_gone(batch: Batch, key: str) -> None:
    """The record stays, as the last that was known."""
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
