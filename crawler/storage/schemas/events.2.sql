-- What changed, in the words of that moment. Rows are only ever added, and ids only grow.
-- `key` is a repository's, a page's or an outside link's. `list_id` is set for a list's entry.
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    pass_id INTEGER NOT NULL,
    change TEXT NOT NULL,
    -- 0 for what only seems a change, such as a rename from before we knew the repository.
    is_news INTEGER NOT NULL,
    key TEXT NOT NULL,
    list_id INTEGER,
    list TEXT,
    repo TEXT,
    url TEXT NOT NULL,
    title TEXT,
    description TEXT,
    section TEXT
);
CREATE INDEX events_by_time ON events (at);
CREATE INDEX events_by_pass ON events (pass_id);
CREATE INDEX events_by_key ON events (key, list_id, pass_id);

-- The events to tell, each under its current key. A list may swap an entry's old name for its
-- new one before the crawl learns of the rename; that removal and addition cancel out.
CREATE VIEW news AS
SELECT e.id, e.at, e.pass_id, e.change, coalesce(n.new_key, e.key) AS key, e.list_id, e.list,
    e.repo, e.url, e.title, e.description, e.section
FROM events e LEFT JOIN renames n ON n.old_key = e.key
WHERE e.is_news = 1 AND NOT EXISTS (
    SELECT 1 FROM events o
    WHERE o.key = n.new_key AND o.list_id = e.list_id AND o.pass_id = e.pass_id
        AND o.change <> e.change
) AND NOT EXISTS (
    -- Nested, since with a join SQLite reads the whole pass for each event.
    SELECT 1 FROM renames m WHERE m.new_key = e.key AND EXISTS (
        SELECT 1 FROM events o
        WHERE o.key = m.old_key AND o.list_id = e.list_id AND o.pass_id = e.pass_id
            AND o.change <> e.change
    )
);

-- The pages of lists that have been read whole. Only a later reading can bring news.
CREATE TABLE list_pages (
    list_id INTEGER NOT NULL,
    page TEXT NOT NULL,
    PRIMARY KEY (list_id, page)
) WITHOUT ROWID;

-- Entries that left one page of a list, and may yet turn up on another in this pass.
-- `has_waited` is 1 once a pass has ended in which another page of the list failed.
CREATE TABLE dropped_entries (
    link_id INTEGER PRIMARY KEY,
    list_id INTEGER NOT NULL,
    pass_id INTEGER NOT NULL,
    has_waited INTEGER NOT NULL
);

-- Each pass that stored a site's pages. `crawl` is its spider and arguments, which its row in
-- `jobs` no longer says once the JOBDIR is used for another crawl.
CREATE TABLE site_passes (
    pass_id INTEGER PRIMARY KEY,
    crawl TEXT NOT NULL,
    -- As it was when the pass finished. 0 is none.
    depth_limit INTEGER NOT NULL DEFAULT 0
);

-- The rest carries over the history of format 1.

INSERT INTO site_passes (pass_id, crawl)
SELECT p.id, j.spider || j.arguments FROM passes p JOIN jobs j ON j.location = p.job
WHERE j.spider <> 'awesome_lists';

INSERT INTO list_pages
SELECT id, '' FROM repos WHERE is_list = 1 AND readme_truncated = 0
UNION SELECT source_id, page FROM links WHERE page <> '';

CREATE TABLE former_changes AS
SELECT c.pass_id, c.change, c.repo, c.detail, r.id AS repo_id, p.finished,
    coalesce(p.started, '1970-01-01T00:00:00Z') AS started,
    (
        SELECT coalesce(min(l.id) FILTER (WHERE l.kind = 'entry'), min(l.id)) FROM links l
        WHERE c.change IN ('added', 'removed') AND l.source_id = r.id
            AND (l.target_key = lower(c.detail) OR l.url = c.detail)
    ) AS link_id,
    count(*) FILTER (WHERE c.change = 'added') OVER entry > 0
        AND count(*) FILTER (WHERE c.change = 'removed') OVER entry > 0 AS only_moved
FROM (SELECT DISTINCT * FROM changes) c
LEFT JOIN pass_times p ON p.id = c.pass_id
LEFT JOIN renames n ON n.old_key = lower(c.repo)
LEFT JOIN repos r ON r.key = coalesce(n.new_key, lower(c.repo))
WINDOW entry AS (PARTITION BY c.pass_id, c.repo, lower(c.detail));

INSERT INTO events
    (at, pass_id, change, is_news, key, list_id, list, repo, url, title, description, section)
SELECT
    -- A row's own time is the more exact, unless a later pass wrote over it.
    CASE WHEN noted >= started AND noted <= coalesce(finished, noted) THEN noted ELSE started END,
    pass_id, change, CASE WHEN is_news THEN 1 ELSE 0 END,
    substr(CASE
        WHEN repo IS NOT NULL THEN lower(repo)
        WHEN list IS NULL THEN url
        -- As near to `link_key` as SQL comes.
        ELSE rtrim(replace(substr(url, CASE WHEN url LIKE 'https:%' THEN 7 ELSE 6 END), '//www.', '//'), '/')
    END, 1, 2000),
    list_id, list, repo, coalesce(url, 'https://github.com/' || repo), title, description, section
FROM (
    SELECT c.pass_id, c.started, c.finished, c.change,
        CASE c.change WHEN 'added' THEN l.first_seen ELSE l.removed_at END AS noted,
        NOT c.only_moved AND (c.change = 'removed' OR coalesce(l.page, '') = '' OR EXISTS (
            SELECT 1 FROM links o
            WHERE o.source_id = l.source_id AND o.page = l.page AND o.first_seen < c.started
        )) AS is_news,
        coalesce(c.repo_id, 0) AS list_id, c.repo AS list,
        CASE WHEN c.detail NOT LIKE '%:%' THEN c.detail END AS repo,
        coalesce(l.url, CASE WHEN c.detail LIKE '%:%' THEN c.detail END) AS url,
        l.title, l.description, l.section
    FROM former_changes c LEFT JOIN links l ON l.id = c.link_id
    WHERE c.change IN ('added', 'removed')
    UNION ALL
    SELECT c.pass_id, c.started, c.finished, 'renamed', NULL, r.first_pass < c.pass_id,
        NULL, NULL, c.detail, NULL, c.repo, r.description, NULL
    FROM former_changes c LEFT JOIN repos r ON r.id = c.repo_id
    WHERE c.change = 'renamed'
    UNION ALL
    SELECT c.pass_id, c.started, c.finished, 'gone', r.gone_at, TRUE, NULL, NULL,
        CASE WHEN c.repo NOT LIKE '%:%' THEN c.repo END,
        CASE WHEN c.repo LIKE '%:%' THEN c.repo END, g.title, r.description, NULL
    FROM former_changes c LEFT JOIN repos r ON r.id = c.repo_id LEFT JOIN pages g ON g.key = c.repo
    WHERE c.change = 'lost'
) history
ORDER BY 1, 2, 7, 3, 5;

DROP TABLE former_changes;
DROP TABLE changes;
DROP VIEW pass_times;
