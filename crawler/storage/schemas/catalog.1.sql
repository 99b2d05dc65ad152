-- A `key` identifies what is fetched: `owner/name` in lower case for a repository, the path
-- under GITHUB_URL for another GitHub page, and the URL for anything else.
-- REAL times are seconds since the epoch; TEXT times are ISO 8601 in UTC.

CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- `location` is the JOBDIR, relative to DATA_DIR if inside it, or a PostgreSQL schema.
CREATE TABLE jobs (
    location TEXT PRIMARY KEY,
    spider TEXT NOT NULL,
    arguments TEXT NOT NULL
) WITHOUT ROWID;

-- One walk from the seeds to the end, over any number of runs.
CREATE TABLE passes (
    id INTEGER PRIMARY KEY,
    job TEXT NOT NULL,
    started_at REAL NOT NULL,
    finished_at REAL
);

-- The last answer for each key, by any job. It is what a refresh goes by.
CREATE TABLE visits (
    key TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT,
    depth INTEGER NOT NULL,
    found_on TEXT,
    checked_at REAL NOT NULL,
    is_list INTEGER NOT NULL,
    lastmod TEXT,
    -- The raw page, with what it takes to read it again: url, headers and data.
    html_sha256 TEXT,
    fetched_at TEXT,
    url TEXT,
    headers TEXT,
    data TEXT,
    -- Where the page leads, so that its links can be followed with no request.
    leads BLOB
);
CREATE INDEX visits_by_raw_page ON visits (html_sha256) WHERE html_sha256 IS NOT NULL;

CREATE TABLE repos (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    repo TEXT NOT NULL,
    url TEXT NOT NULL,
    depth INTEGER NOT NULL,
    description TEXT,
    homepage TEXT,
    stars INTEGER,
    forks INTEGER,
    topics TEXT NOT NULL,
    language TEXT,
    license TEXT,
    archived INTEGER NOT NULL,
    fork_of TEXT,
    created_at TEXT,
    pushed_at TEXT,
    is_list INTEGER NOT NULL,
    readme_truncated INTEGER NOT NULL,
    html_sha256 TEXT,
    fetched_at TEXT NOT NULL,
    extra TEXT NOT NULL,
    first_pass INTEGER NOT NULL,
    gone_at TEXT
);
CREATE INDEX repos_by_raw_page ON repos (html_sha256);

-- `page` is '' for the README, else a sub-page's path. `digest` stands for url and section.
CREATE TABLE links (
    id INTEGER PRIMARY KEY,
    source_id INTEGER NOT NULL,
    page TEXT NOT NULL,
    digest INTEGER NOT NULL,
    position INTEGER NOT NULL,
    target_key TEXT,
    target TEXT,
    url TEXT NOT NULL,
    kind TEXT NOT NULL,
    title TEXT,
    description TEXT,
    section TEXT NOT NULL,
    repeats INTEGER NOT NULL DEFAULT 0,
    first_seen TEXT NOT NULL,
    removed_at TEXT,
    UNIQUE (source_id, page, digest)
);
CREATE INDEX links_by_target ON links (target_key);

-- Kept flat: `new_key` is never another row's `old_key`.
CREATE TABLE renames (
    old_key TEXT PRIMARY KEY,
    new_key TEXT NOT NULL,
    new_name TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX renames_by_new_key ON renames (new_key);

CREATE TABLE star_history (
    repo_id INTEGER NOT NULL,
    day TEXT NOT NULL,
    stars INTEGER NOT NULL,
    PRIMARY KEY (repo_id, day)
) WITHOUT ROWID;

-- Every URL of a site that gave a page, duplicates included; see `distinct_pages`.
CREATE TABLE pages (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    url TEXT NOT NULL,
    title TEXT,
    depth INTEGER NOT NULL,
    status INTEGER NOT NULL,
    html_sha256 TEXT NOT NULL,
    -- The same for /a and /a/ when their text is the same.
    twin_digest TEXT NOT NULL,
    fetched_at TEXT NOT NULL,
    extra TEXT NOT NULL
);
CREATE INDEX pages_by_raw_page ON pages (html_sha256);
CREATE INDEX pages_by_twin ON pages (twin_digest);

-- The start of each README's or page's text, apart so that the records stay narrow.
CREATE TABLE texts (key TEXT PRIMARY KEY, text TEXT NOT NULL);

-- Keys whose record, links or name changed since the search index and ranks were built.
-- `noted_at` shows a key that changed again while it was being indexed.
CREATE TABLE stale (key TEXT PRIMARY KEY, noted_at REAL NOT NULL DEFAULT 0) WITHOUT ROWID;

-- `change` is added or removed (an entry `detail` of list `repo`), renamed (to `detail`) or lost.
CREATE TABLE changes (
    pass_id INTEGER NOT NULL,
    change TEXT NOT NULL,
    repo TEXT NOT NULL,
    detail TEXT
);
CREATE INDEX changes_by_pass ON changes (pass_id);

-- A pass's progress, and its busiest host's state, every few seconds.
CREATE TABLE samples (
    pass_id INTEGER NOT NULL,
    at REAL NOT NULL,
    done INTEGER NOT NULL,
    queued INTEGER NOT NULL,
    host TEXT,
    latency REAL,
    delay REAL,
    pause TEXT
);
CREATE INDEX samples_by_pass ON samples (pass_id, at);

-- Raw pages that may have no record: about to be written, or just replaced.
CREATE TABLE loose_pages (
    html_sha256 TEXT NOT NULL,
    owner TEXT NOT NULL,
    PRIMARY KEY (html_sha256, owner)
) WITHOUT ROWID;

-- The links that READMEs hold now, each target under its current name.
CREATE VIEW current_links AS
SELECT l.id, l.source_id, s.key AS source_key, s.repo AS source,
    coalesce(n.new_key, l.target_key) AS target_key,
    coalesce(t.repo, n.new_name, l.target) AS target,
    l.url, l.kind, l.title, l.description, l.section, l.first_seen, l.page, l.position
FROM links l
JOIN repos s ON s.id = l.source_id
LEFT JOIN renames n ON n.old_key = l.target_key
LEFT JOIN repos t ON t.key = coalesce(n.new_key, l.target_key)
WHERE l.removed_at IS NULL AND coalesce(n.new_key, l.target_key, '') <> s.key;

-- Of URLs with the same content the shortest is the page, whichever was fetched first.
CREATE VIEW page_originals AS
SELECT p.*, (
    SELECT o.url FROM pages o
    WHERE (o.html_sha256 = p.html_sha256 OR o.twin_digest = p.twin_digest) AND o.status = p.status
    ORDER BY length(o.url), o.url LIMIT 1
) AS original
FROM pages p;

CREATE VIEW distinct_pages AS SELECT * FROM page_originals WHERE original = url;
