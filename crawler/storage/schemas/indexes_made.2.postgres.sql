-- Without these, events.2.sql reads a whole list for each of its changes.
CREATE INDEX upgrade_by_target ON links (source_id, target_key);
-- A URL may be too long for a B-tree.
CREATE INDEX upgrade_by_url ON links USING hash (url);
CREATE INDEX upgrade_by_first_seen ON links (source_id, page, first_seen);
ANALYZE links;
SET LOCAL enable_seqscan = off;
