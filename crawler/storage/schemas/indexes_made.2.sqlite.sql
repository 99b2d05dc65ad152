-- Without these, events.2.sql reads a whole list for each of its changes.
CREATE INDEX upgrade_by_target ON links (source_id, target_key);
CREATE INDEX upgrade_by_url ON links (source_id, url);
CREATE INDEX upgrade_by_first_seen ON links (source_id, page, first_seen);

-- The planner uses them only if it is told that one source may have many links.
ANALYZE sqlite_master;
INSERT INTO sqlite_stat1 VALUES
    ('links', 'sqlite_autoindex_links_1', '100000 1000 1000 1'),
    ('links', 'upgrade_by_target', '100000 1000 1'),
    ('links', 'upgrade_by_url', '100000 1000 1'),
    ('links', 'upgrade_by_first_seen', '100000 1000 1000 1000');
ANALYZE sqlite_master;
