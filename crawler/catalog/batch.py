"""What the writers of one transaction share."""

from dataclasses import dataclass, field

from crawler.storage.database import Database
from crawler.text.times import iso


@dataclass
class Batch:
    db: Database
    # None outside a crawl, where a difference is a correction and not news.
    pass_id: int | None
    now: float
    stale: set[str] = field(default_factory=set)
    replaced_pages: set[str] = field(default_factory=set)
    changes: list[tuple[str, str, str | None]] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)

    @property
    def stamp(self) -> str:
        return iso(self.now)

    def replace_page(self, old: str | None, new: str | None) -> None:
        if old and old != new:
            self.replaced_pages.add(old)

    def forget_text(self, key: str) -> None:
        self.db.execute("DELETE FROM texts WHERE key = ?", key)
        self.texts.pop(key, None)
        self.stale.add(key)

    def finish(self) -> None:
        self.db.upsert("texts", "key", [{"key": k, "text": v} for k, v in self.texts.items()])
        # A link to an old name counts for the new.
        renamed = self.db.rows_in("SELECT new_key FROM renames WHERE old_key IN ({})", self.stale)
        stale = self.stale | self.texts.keys() | {key for (key,) in renamed}
        self.db.upsert("stale", "key", [{"key": key, "noted_at": self.now} for key in stale])
        if self.pass_id is not None:
            self.db.execute_values(
                "INSERT INTO changes VALUES {}", ((self.pass_id, *each) for each in self.changes)
            )
