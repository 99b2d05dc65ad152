-- The pass that last asked for it. A clock can't be trusted to say that.
ALTER TABLE visits ADD COLUMN pass_id INTEGER;
-- When we last took an answer that may have been a bad one. Passes go on asking for a while.
ALTER TABLE visits ADD COLUMN doubted_at REAL;
-- Whether a site's page had its `</html>`, so that one without it can be known for cut.
ALTER TABLE visits ADD COLUMN is_closed INTEGER NOT NULL DEFAULT 0;
-- The opening words of a page that a wholly different one replaced, to know it if it comes back.
ALTER TABLE visits ADD COLUMN displaced TEXT;
-- The page processors that gave its `extra`, with commas between. NULL in format 1.
ALTER TABLE visits ADD COLUMN processors TEXT;

-- Answers that would take something from a record, and that we have not taken.
-- `crawler.catalog.losses` explains the columns.
CREATE TABLE held_answers (
    key TEXT PRIMARY KEY,
    pass_id INTEGER NOT NULL,
    state TEXT NOT NULL,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,
    likeness TEXT NOT NULL,
    former TEXT NOT NULL,
    target TEXT,
    html_sha256 TEXT,
    answer BLOB
);
CREATE INDEX held_answers_by_raw_page ON held_answers (html_sha256);
CREATE INDEX held_answers_by_target ON held_answers (target);

-- The pages that a site's crawl has had, so that it can ask for those that lose their last link.
-- `job` is the digest of its seeds and arguments.
CREATE TABLE job_pages (
    job TEXT NOT NULL,
    key TEXT NOT NULL,
    depth INTEGER NOT NULL,
    found_on TEXT,
    PRIMARY KEY (job, key)
) WITHOUT ROWID;
