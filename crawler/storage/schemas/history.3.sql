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
