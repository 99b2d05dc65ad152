"""What the writers of one transaction share."""

from dataclasses import dataclass, field

from crawler.catalog.events import Event, write_events
from crawler.catalog.rows import read_rows, write_rows
from crawler.storage.database import Database
from crawler.text.times import iso


@dataclass
class Batch:
    """One transaction's writes. `finish` stores what the writers noted on the way."""

    db: Database
    # None outside a crawl, where a difference is a correction and not news.
    pass_id: int | None
    now: float
    stale: set[str] = field(default_factory=set)
    replaced_raw_pages: set[str] = field(default_factory=set)
    events: list[Event] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)

    @property
    def stamp(self) -> str:
        return iso(self.now)

    def replace_raw_page(self, old: str | None, new: str | None) -> None:
        if old and old != new:
            self.replaced_raw_pages.add(old)

    def forget_text(self, key: str) -> None:
        self.db.execute("DELETE FROM texts WHERE key = ?", key)
        self.texts.pop(key, None)
        self.stale.add(key)

    def finish(self) -> None:
        """The batch can be used again afterwards."""
        stored = read_rows(self.db, "texts", ("key", "text"), self.texts)
        texts = [{"key": key, "text": text} for key, text in self.texts.items()]
        written = write_rows(self.db, "texts", "key", [(stored.get(t["key"]), t) for t in texts])
        # A link to an old name counts for the new.
        renamed = self.db.rows_in("SELECT new_key FROM renames WHERE old_key IN ({})", self.stale)
        stale = self.stale | {row["key"] for row in written} | {key for (key,) in renamed}
        self.db.upsert("stale", "key", [{"key": key, "noted_at": self.now} for key in stale])
        if self.pass_id is not None:
            write_events(self.db, self.events, self.pass_id, self.stamp)
        self.stale, self.events, self.texts = set(), [], {}
