-- Format 3.

-- When the loss was first met. A row of format 2 dates from the start of its pass.
ALTER TABLE held_answers ADD COLUMN since REAL NOT NULL DEFAULT 0;
UPDATE held_answers
SET since = coalesce((SELECT started_at FROM passes WHERE id = held_answers.pass_id), 0);

-- Nine kinds of loss become the four of `LossKind`.
UPDATE held_answers SET kind = 'alike' WHERE kind IN ('moved', 'rewritten');
UPDATE held_answers SET kind = 'no_page' WHERE kind = 'diverted';
UPDATE held_answers SET kind = 'sudden', likeness = ''
WHERE kind IN ('unreadable', 'cut', 'emptied', 'replaced');
UPDATE held_answers SET state = 'accepted' WHERE state = 'confirmed';
