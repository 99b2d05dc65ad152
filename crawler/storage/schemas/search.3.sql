-- The project's site, where an entry links to that as well as to the repository.
ALTER TABLE links ADD COLUMN homepage TEXT;

-- Derived: the repositories that the lists give as a site's project.
CREATE TABLE listed_sites (
    site TEXT NOT NULL,
    key TEXT NOT NULL,
    PRIMARY KEY (site, key)
) WITHOUT ROWID;

-- Votes are counted differently, and an entry that points inside a repository has its own key.
INSERT INTO stale (key) SELECT key FROM ranked WHERE kind <> 'page' ON CONFLICT DO NOTHING;
