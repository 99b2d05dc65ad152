-- One row: the pass in hand, and the catalog and arguments that it belongs to.
CREATE TABLE job (
    catalog_id TEXT NOT NULL,
    digest TEXT NOT NULL,
    pass_id INTEGER NOT NULL,
    started_at REAL NOT NULL,
    depth_limit INTEGER NOT NULL,
    finished INTEGER NOT NULL
);

-- Every URL met in this pass, so it is the seen set too.
-- `state` is queued, leased, dead (a dead letter), done or skipped.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    -- What to ask for, where that differs from the key.
    url TEXT,
    kind TEXT NOT NULL,
    -- Rows that go to the same server.
    lane TEXT NOT NULL,
    depth INTEGER NOT NULL,
    -- Out of scope at any depth, as opposed to merely past the depth limit.
    barred INTEGER NOT NULL,
    state TEXT NOT NULL,
    reason TEXT,
    found_on TEXT,
    data TEXT,
    lastmod TEXT,
    listed INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    not_before REAL NOT NULL DEFAULT 0,
    outcome TEXT,
    moved_to TEXT,
    worker TEXT,
    -- Changed while leased, so its links must be followed again.
    changed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX urls_queued ON urls (lane, depth, attempts, listed DESC, id) WHERE state = 'queued';
CREATE INDEX urls_suspect ON urls (lane, crashes) WHERE state = 'queued' AND crashes > 0;
CREATE INDEX urls_leased ON urls (worker) WHERE state = 'leased';
CREATE INDEX urls_dead ON urls (lane) WHERE state = 'dead';

CREATE TABLE workers (name TEXT PRIMARY KEY, expires_at REAL NOT NULL) WITHOUT ROWID;
