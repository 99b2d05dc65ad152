-- The other page that a page names as canonical, and whether it only redirects by a <meta> tag.
ALTER TABLE pages ADD COLUMN canonical TEXT;
ALTER TABLE pages ADD COLUMN is_stub INTEGER NOT NULL DEFAULT 0;
-- Stands for the README's HTML. '' if there is no README, and NULL if that is not known.
ALTER TABLE repos ADD COLUMN readme_digest TEXT;

-- Each README and page as it was when the last pass ended. `repo` is '' for a site's page.
CREATE TABLE document_versions (
    url TEXT NOT NULL,
    repo TEXT NOT NULL,
    key TEXT NOT NULL,
    -- 0 for a copy, a redirect stub, and what is gone.
    is_exported INTEGER NOT NULL,
    -- When its document last came, went or changed. NULL if it never had one.
    changed_at TEXT,
    digest TEXT NOT NULL,
    -- A live page's raw page, which is kept until the next one has been compared with it.
    headers TEXT,
    html_sha256 TEXT,
    PRIMARY KEY (url, repo)
) WITHOUT ROWID;
CREATE INDEX document_versions_by_raw_page ON document_versions (html_sha256)
    WHERE html_sha256 IS NOT NULL;

-- As JSON lists: the names of a site's boxes, and the raw pages that they were learned from.
CREATE TABLE site_frames (origin TEXT PRIMARY KEY, names TEXT NOT NULL, sample TEXT NOT NULL);

INSERT INTO document_versions
SELECT url, repo, key, 1, fetched_at, html_sha256, NULL, NULL FROM repos
WHERE gone_at IS NULL AND html_sha256 IS NOT NULL;
INSERT INTO document_versions
SELECT p.url, '', p.key, CASE WHEN p.original = p.url THEN 1 ELSE 0 END,
    CASE WHEN p.original = p.url THEN p.fetched_at END, p.main_digest, v.headers, p.html_sha256
FROM page_originals p LEFT JOIN visits v ON v.key = p.key WHERE p.status = 200
ON CONFLICT DO NOTHING;
