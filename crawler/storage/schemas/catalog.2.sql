-- Format 2.

-- The search step creates `site_pages` again.
DROP VIEW IF EXISTS site_pages;
DROP VIEW distinct_pages;
DROP VIEW page_originals;

-- Stands for the whole main text. '' for a page that has not been read since format 1.
ALTER TABLE pages ADD COLUMN main_digest TEXT NOT NULL DEFAULT '';

-- Of URLs with the same content the shortest is the page, whichever was fetched first.
-- The dedupe pipeline sets `twin_digest`. A page without one is compared with no other.
CREATE VIEW page_originals AS
SELECT p.*, CASE WHEN p.twin_digest = '' THEN p.url ELSE (
    SELECT o.url FROM pages o
    WHERE (o.html_sha256 = p.html_sha256 OR o.twin_digest = p.twin_digest)
        AND o.twin_digest <> '' AND o.status = p.status
    ORDER BY length(o.url), o.url LIMIT 1
) END AS original
FROM pages p;

CREATE VIEW distinct_pages AS SELECT * FROM page_originals WHERE original = url;
