-- Texts are apart, so that a long README dilutes no description. Labels come as stems, and
-- texts as words, which FTS5 stems in half the time that we would.
CREATE VIRTUAL TABLE search USING fts5 (
    names, said, sections, subjects, content = '', tokenize = ascii
);
CREATE VIRTUAL TABLE search_text USING fts5 (words, content = '', tokenize = 'porter ascii');
-- Bytes of index to gather before a write. The default of 1 MB makes many pieces to merge.
INSERT INTO search_text (search_text, rank) VALUES ('hashsize', 16000000);

-- What `browse` shows. Datasette finds a row in the search index by its `id`.
-- `topics` is a subquery because SQLite 3.40 gives its facet no rows from a LEFT JOIN.
CREATE VIEW projects AS
SELECT d.name AS repo, round(d.score, 1) AS score, d.lists, r.stars,
    coalesce(r.description, d.blurb) AS description, r.language,
    (SELECT nullif(topics, '[]') FROM repos WHERE key = d.key) AS topics,
    r.license, CASE r.archived WHEN 1 THEN 'yes' WHEN 0 THEN 'no' END AS archived, d.id
FROM ranked d LEFT JOIN repos r ON r.key = d.key WHERE d.kind = 'project';

CREATE VIEW lists AS
SELECT d.name AS repo, round(d.score, 1) AS score, w.size, r.stars,
    coalesce(r.description, d.blurb) AS description,
    (SELECT nullif(topics, '[]') FROM repos WHERE key = d.key) AS topics, d.id
FROM ranked d LEFT JOIN repos r ON r.key = d.key LEFT JOIN list_weights w ON w.id = r.id
WHERE d.kind = 'list';

CREATE VIEW entries AS
SELECT l.source AS list, l.section, l.title, l.description, l.target AS repo, l.url, d.id
FROM current_links l LEFT JOIN link_keys k ON k.id = l.id
LEFT JOIN ranked d ON d.key = coalesce(k.key, l.target_key)
WHERE l.kind = 'entry' AND l.source_id IN (SELECT id FROM list_weights);

CREATE VIEW site_pages AS
SELECT p.title, p.url, p.depth, p.fetched_at, d.id
FROM distinct_pages p JOIN ranked d ON d.key = p.key;
