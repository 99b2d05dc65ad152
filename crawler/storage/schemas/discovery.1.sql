-- What `derived.refresh` works out from the other tables.

-- Each list's vote. Forks and copies share the `family` of their original.
CREATE TABLE list_weights (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    family TEXT NOT NULL,
    size INTEGER NOT NULL,
    of_lists INTEGER NOT NULL
);

-- All that can be found: a project, a list or a page, fetched or only linked to, and not gone.
-- `id` is its row in the search index, and `digest` stands for the words there.
CREATE TABLE ranked (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    digest INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    -- A list's words for a repository that has none of its own.
    blurb TEXT,
    lists INTEGER NOT NULL,
    votes REAL NOT NULL,
    obscurity REAL NOT NULL,
    score REAL NOT NULL
);

-- Ids are never used twice. `dead` counts the index's rows that nothing refers to any more.
CREATE TABLE search_state (last_id INTEGER NOT NULL, dead INTEGER NOT NULL);
INSERT INTO search_state VALUES (0, 0);
