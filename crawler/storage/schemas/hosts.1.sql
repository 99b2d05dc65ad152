-- `pace` is a `Pace` as JSON. Every job and worker takes its turns through this row.
CREATE TABLE hosts (host TEXT PRIMARY KEY, pace TEXT NOT NULL) WITHOUT ROWID;
