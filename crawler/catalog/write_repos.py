"""One record a repository id, whatever its names have been."""

from collections.abc import Sequence
from typing import Any

import orjson

from crawler.catalog.batch import Batch
from crawler.catalog.records import REPO_FIELDS
from crawler.catalog.results import FetchResult

# Not every source gives these, and a source's silence is no reason to forget them.
REMEMBERED = ("language", "created_at", "pushed_at")


def write_repos(batch: Batch, results: Sequence[FetchResult]) -> dict[str, str]:
    """Store the records. Returns the new names of any that were stored under another key."""
    db = batch.db
    rows: dict[int, dict[str, Any]] = {}
    for result in results:
        assert result.content and result.content.record
        row = {name: result.content.record.get(name) for name in REPO_FIELDS}
        row |= {"key": result.key, "first_pass": batch.pass_id or 0, "gone_at": None}
        row |= {name: int(bool(row[name])) for name in ("archived", "is_list", "readme_truncated")}
        row["topics"] = orjson.dumps(row["topics"] or []).decode()
        row["extra"] = orjson.dumps(row["extra"] or {}, default=str).decode()
        rows[result.content.record["id"]] = row
        batch.texts[result.key] = result.content.text

    former_keys = {}
    columns = f"id, key, depth, html_sha256, first_pass, gone_at, {', '.join(REMEMBERED)}"
    for repo_id, key, depth, sha256, first_pass, gone_at, *remembered in db.rows_in(
        f"SELECT {columns} FROM repos WHERE id IN ({{}})", rows
    ):
        row = rows[repo_id]
        row["depth"], row["first_pass"] = min(depth, row["depth"]), first_pass
        row |= {name: row[name] or old for name, old in zip(REMEMBERED, remembered, strict=True)}
        batch.replace_page(sha256, row["html_sha256"])
        if key != row["key"]:
            former_keys[key] = row["repo"]
        if gone_at or key != row["key"]:
            _mark_targets_stale(batch, key)

    # A name can pass to another repository; the record that held it gives way.
    by_key = {row["key"]: row for row in rows.values()}
    for repo_id, key, sha256 in db.rows_in(
        "SELECT id, key, html_sha256 FROM repos WHERE key IN ({})", by_key
    ):
        if repo_id != by_key[key]["id"]:
            _mark_targets_stale(batch, key)
            db.execute("DELETE FROM repos WHERE id = ?", repo_id)
            batch.replace_page(sha256, None)
    reclaimed = db.rows_in("DELETE FROM renames WHERE old_key IN ({}) RETURNING new_key", by_key)
    batch.stale.update(key for (key,) in reclaimed)

    db.upsert("repos", "id", list(by_key.values()))
    db.upsert(
        "star_history",
        "repo_id, day",
        [
            {"repo_id": row["id"], "day": row["fetched_at"][:10], "stars": row["stars"]}
            for row in by_key.values()
            if row["stars"] is not None
        ],
    )
    for key in former_keys.keys() - by_key.keys():
        batch.forget_text(key)
    return {key: name for key, name in former_keys.items() if key not in by_key}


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
    batch.changes.append(("renamed", old_key, new_name))
    batch.stale |= {old_key, new_key}


def write_gone(batch: Batch, key: str) -> None:
    """The record stays, as the last that was known."""
    batch.stale.add(key)
    for (repo,) in batch.db.rows(
        "UPDATE repos SET gone_at = ? WHERE key = ? AND gone_at IS NULL RETURNING repo",
        batch.stamp,
        key,
    ):
        batch.changes.append(("lost", repo, None))
        _mark_targets_stale(batch, key)


def _mark_targets_stale(batch: Batch, key: str) -> None:
    targets = batch.db.rows(
        "SELECT target_key FROM current_links WHERE source_key = ? AND target_key IS NOT NULL", key
    )
    batch.stale.update(target for (target,) in targets)
