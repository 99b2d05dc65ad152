-- The day that an entry first reached its list's default branch, where that is known.
ALTER TABLE links ADD COLUMN listed_at TEXT;
CREATE INDEX links_by_listed_at ON links (listed_at) WHERE listed_at IS NOT NULL;
-- An entry that a crawl saw arrive has that day, until `history` finds the exact one.
UPDATE links SET listed_at = substr(first_seen, 1, 10)
WHERE kind = 'entry' AND first_seen IN (SELECT at FROM events WHERE change = 'added') AND EXISTS (
    SELECT 1 FROM news e
    WHERE e.at = links.first_seen AND e.change = 'added' AND e.list_id = links.source_id
        AND e.url = links.url
);

-- Where a relinked entry pointed before, and the subject of the commit that made a change.
-- An event that only `history` has seen has the pass 0.
ALTER TABLE events ADD COLUMN old_url TEXT;
ALTER TABLE events ADD COLUMN note TEXT;
CREATE INDEX events_by_list ON events (list_id, at);

-- Format 2 hid a removal and an addition that proved to be a rename. Now they are never told.
UPDATE events SET is_news = 0
WHERE is_news = 1 AND list_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM news WHERE id = events.id);
DROP VIEW news;
-- The events to tell, each under its current key.
CREATE VIEW news AS
SELECT e.id, e.at, e.pass_id, e.change, coalesce(n.new_key, e.key) AS key, e.list_id, e.list,
    e.repo, e.url, e.title, e.description, e.section, e.old_url, e.note
FROM events e LEFT JOIN renames n ON n.old_key = e.key
WHERE e.is_news = 1;

-- Links that came to a list (`is_new`) or left it, and are not told yet.
-- `has_waited` is 1 once a pass has ended in which another page of the list failed.
CREATE TABLE pending_entries (
    link_id INTEGER PRIMARY KEY,
    list_id INTEGER NOT NULL,
    pass_id INTEGER NOT NULL,
    has_waited INTEGER NOT NULL,
    is_new INTEGER NOT NULL
);
INSERT INTO pending_entries SELECT link_id, list_id, pass_id, has_waited, 0 FROM dropped_entries;
DROP TABLE dropped_entries;

-- Each list that `history` has tried. `head` is the last commit that it read, and `pages` the
-- sub-pages that the list had then, as JSON. Both are null until a reading succeeds.
CREATE TABLE histories (list_id INTEGER PRIMARY KEY, head TEXT, pages TEXT, tried_at REAL NOT NULL);

-- The day that each link first stood in a list, whether or not it still does.
CREATE TABLE listing_days (
    list_id INTEGER NOT NULL,
    address TEXT NOT NULL,
    day TEXT NOT NULL,
    PRIMARY KEY (list_id, address)
) WITHOUT ROWID;
