-- `request` is `Request.to_dict()` as JSON, less all that a plain GET has too.
ALTER TABLE urls ADD COLUMN request TEXT;
ALTER TABLE urls ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
-- How often a rate limit has refused it.
ALTER TABLE urls ADD COLUMN rate_limits INTEGER NOT NULL DEFAULT 0;
DROP INDEX urls_queued;
CREATE INDEX urls_queued ON urls (lane, priority DESC, depth, attempts, listed DESC, id)
    WHERE state = 'queued';

-- What else a job needs to resume, such as its cookies. Committed with the acknowledgements.
CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- When each `deltafetch_key` last gave a page. It outlasts a pass.
CREATE TABLE delta_keys (key TEXT PRIMARY KEY, fetched_at REAL NOT NULL) WITHOUT ROWID;
