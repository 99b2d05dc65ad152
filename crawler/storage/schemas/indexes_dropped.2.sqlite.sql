DROP INDEX upgrade_by_target;
DROP INDEX upgrade_by_url;
DROP INDEX upgrade_by_first_seen;
DROP TABLE sqlite_stat1;
