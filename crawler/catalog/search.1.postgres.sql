-- Only which row has which word: no text and no positions. The words come ready-made.
CREATE TABLE search (rowid INTEGER PRIMARY KEY, words tsvector NOT NULL);
CREATE INDEX search_by_word ON search USING gin (words);
