DROP INDEX upgrade_by_target;
DROP INDEX upgrade_by_url;
DROP INDEX upgrade_by_first_seen;
SET LOCAL enable_seqscan = DEFAULT;
