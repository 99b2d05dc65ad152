-- What `derived.refresh` works out from the other tables. All of format 1 is indexed anew.
INSERT INTO stale (key)
SELECT key FROM ranked UNION SELECT key FROM repos WHERE TRUE
ON CONFLICT DO NOTHING;

DROP VIEW IF EXISTS projects;
DROP VIEW IF EXISTS lists;
DROP VIEW IF EXISTS entries;
DROP VIEW IF EXISTS site_pages;
DROP TABLE ranked;
DROP TABLE search;
DELETE FROM list_weights;
UPDATE search_state SET last_id = 0, dead = 0;

-- Each live link that names no repository; `id` is its row in `links`. `site` is its URL's key,
-- and `pages_of` the repository that a github.io URL would belong to. It votes for `key`: the
-- repository whose own site it is, or else `site`.
CREATE TABLE link_keys (
    id INTEGER PRIMARY KEY,
    source_id INTEGER NOT NULL,
    site TEXT NOT NULL,
    pages_of TEXT,
    key TEXT NOT NULL
);
CREATE INDEX link_keys_by_source ON link_keys (source_id);
CREATE INDEX link_keys_by_site ON link_keys (site);
CREATE INDEX link_keys_by_pages ON link_keys (pages_of) WHERE pages_of IS NOT NULL;
CREATE INDEX link_keys_by_key ON link_keys (key);

-- The key of each repository's homepage, but for forks and the gone.
CREATE TABLE homepages (key TEXT PRIMARY KEY, site TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX homepages_by_site ON homepages (site);

-- All that can be found: a project, list, link or page, fetched or only linked to, and not gone.
-- `id` is its row in `ranked_words` and in the search index, and `digest` stands for its words.
CREATE TABLE ranked (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    digest INTEGER NOT NULL,
    kind TEXT NOT NULL,
    -- OWNER/NAME, or the URL of a link or page.
    name TEXT NOT NULL,
    title TEXT,
    -- A list's words for what has no description of its own.
    blurb TEXT,
    lists INTEGER NOT NULL,
    votes REAL NOT NULL,
    -- Without the part for being newly listed, which changes with the date.
    novelty REAL NOT NULL,
    score REAL NOT NULL
);
CREATE INDEX ranked_by_score ON ranked (kind, score DESC, key);
CREATE INDEX ranked_by_novelty ON ranked (kind, novelty DESC, score DESC, key);

-- The stems of `search.fields.Fields`, which order the matches that the index offers.
CREATE TABLE ranked_words (
    id INTEGER PRIMARY KEY,
    names TEXT NOT NULL,
    said TEXT NOT NULL,
    sections TEXT NOT NULL,
    subjects TEXT NOT NULL
);

-- Words as they are spelled, to correct a query by.
CREATE TABLE vocabulary (word TEXT PRIMARY KEY) WITHOUT ROWID;

-- What `embed` made. `embedding` has one row then, whose `edition` changes with any vector.
-- A vector is one signed byte a dimension, and is out of date if `digest` is not `ranked`'s.
CREATE TABLE embedding (model TEXT NOT NULL, edition REAL NOT NULL);
CREATE TABLE vectors (key TEXT PRIMARY KEY, digest INTEGER NOT NULL, vector BLOB NOT NULL);
