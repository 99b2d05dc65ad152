-- For events.2.sql, which drops it. Each database has its own way to write a time.
CREATE VIEW pass_times AS
SELECT id, strftime('%Y-%m-%dT%H:%M:%SZ', CAST(started_at AS INT), 'unixepoch') AS started,
    strftime('%Y-%m-%dT%H:%M:%SZ', finished_at, 'unixepoch') AS finished
FROM passes;
