-- For events.2.sql, which drops it. Each database has its own way to write a time.
CREATE VIEW pass_times AS
SELECT id,
    to_char(to_timestamp(started_at) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') AS started,
    to_char(to_timestamp(finished_at) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') AS finished
FROM passes;
