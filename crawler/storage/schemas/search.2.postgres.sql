-- The stems come ready-made. Texts are apart, so that a long README dilutes no description.
-- Every query reads all of a GIN index's pending list, so that is kept short.
DROP FUNCTION search_ids;
CREATE TABLE search (rowid INTEGER PRIMARY KEY, words tsvector NOT NULL);
CREATE INDEX search_by_word ON search USING gin (words) WITH (gin_pending_list_limit = 512);
CREATE TABLE search_text (rowid INTEGER PRIMARY KEY, words tsvector NOT NULL);
CREATE INDEX search_text_by_word ON search_text USING gin (words) WITH (gin_pending_list_limit = 512);

-- The planner does not count the cost of reading long rows, and would scan them all.
-- Told of more ROWS, it reads all of `ranked` to join a few matches to it.
CREATE FUNCTION search_matches(tsquery) RETURNS SETOF search
LANGUAGE sql STABLE ROWS 200 SET enable_seqscan = off
AS 'SELECT * FROM search WHERE words @@ $1';
CREATE FUNCTION search_text_matches(tsquery) RETURNS SETOF search_text
LANGUAGE sql STABLE ROWS 200 SET enable_seqscan = off
AS 'SELECT * FROM search_text WHERE words @@ $1';
CREATE FUNCTION search_count(tsquery, bigint) RETURNS bigint
LANGUAGE sql STABLE SET enable_seqscan = off
AS 'SELECT count(*) FROM (SELECT 1 FROM search WHERE words @@ $1 LIMIT $2) found';
CREATE FUNCTION search_text_count(tsquery, bigint) RETURNS bigint
LANGUAGE sql STABLE SET enable_seqscan = off
AS 'SELECT count(*) FROM (SELECT 1 FROM search_text WHERE words @@ $1 LIMIT $2) found';
