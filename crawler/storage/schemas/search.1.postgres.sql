-- Only which row has which word: no text and no positions. The words come ready-made.
CREATE TABLE search (rowid INTEGER PRIMARY KEY, words tsvector NOT NULL);
CREATE INDEX search_by_word ON search USING gin (words);

-- The planner does not count the cost of reading long rows, and would scan them all.
CREATE FUNCTION search_ids(tsquery) RETURNS SETOF bigint
LANGUAGE sql STABLE ROWS 10000 SET enable_seqscan = off
AS 'SELECT rowid FROM search WHERE words @@ $1';
