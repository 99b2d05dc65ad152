"""Resolves the old names of repositories. No other module reads or writes `renames`.

A key is a name in lower case. The table is kept flat: a new key is never another row's old key.
"""

from collections.abc import Collection, Iterable

from crawler.storage.database import Database

# Use it in place of the table `links`. It adds the target's `current_key` and `current_name`,
# which have no index: to find the links to a repository, match `target_key` with `all_keys`.
RESOLVED_LINKS = """(
    SELECT links.*, coalesce(renames.new_key, links.target_key) AS current_key,
        coalesce(renames.new_name, links.target) AS current_name
    FROM links LEFT JOIN renames ON renames.old_key = links.target_key
)"""


def current_key(db: Database, key: str) -> str:
    """Return the key that a repository has now, which is `key` unless it was renamed."""
    return current_keys(db, [key])[key]


def current_keys(db: Database, keys: Collection[str]) -> dict[str, str]:
    """Map each of `keys` to the key that its repository has now."""
    renamed = db.rows_in("SELECT old_key, new_key FROM renames WHERE old_key IN ({})", keys)
    return {key: key for key in keys} | dict(renamed)


def all_keys(db: Database, keys: Collection[str]) -> dict[str, str]:
    """Map each of the current `keys`, and every old key of their repositories, to the current."""
    old = db.rows_in("SELECT old_key, new_key FROM renames WHERE new_key IN ({})", keys)
    return {key: key for key in keys} | dict(old)


def old_keys(db: Database, key: str) -> list[str]:
    """Return the keys that a repository had before, in alphabetical order."""
    return sorted(all_keys(db, [key]).keys() - {key})


def new_names(db: Database, keys: Iterable[str]) -> dict[str, str]:
    """Map those of the current `keys` that came from a rename to their OWNER/NAME."""
    return dict(db.rows_in("SELECT new_key, new_name FROM renames WHERE new_key IN ({})", keys))


def current_key_sql(column: str) -> str:
    """Return `current_key` as an SQL expression."""
    return f"coalesce((SELECT new_key FROM renames WHERE old_key = {column}), {column})"


def all_keys_sql(column: str) -> str:
    """Return `all_keys` of one current key as a subquery, for use after IN."""
    return f"(SELECT {column} UNION SELECT old_key FROM renames WHERE new_key = {column})"


def add_rename(db: Database, old_key: str, new_name: str) -> str | None:
    """Record a rename. Returns the name at the end of its chain, or None if it was known."""
    onward = db.value("SELECT new_name FROM renames WHERE old_key = ?", new_name.lower())
    if onward and onward.lower() != old_key:
        new_name = onward
    new_key = new_name.lower()
    if db.value("SELECT new_key FROM renames WHERE old_key = ?", old_key) == new_key:
        return None
    forget_renames(db, [old_key, new_key])
    db.execute(
        "UPDATE renames SET new_key = ?, new_name = ? WHERE new_key = ?", new_key, new_name, old_key
    )
    db.execute("INSERT INTO renames VALUES (?, ?, ?)", old_key, new_key, new_name)
    return new_name


def forget_renames(db: Database, keys: Iterable[str]) -> set[str]:
    """Stop treating `keys` as old. Returns the keys at both ends of the renames that went."""
    query = "DELETE FROM renames WHERE old_key IN ({}) RETURNING old_key, new_key"
    return {key for ends in db.rows_in(query, keys) for key in ends}
