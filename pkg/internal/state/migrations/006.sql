-- The hits of a bucket are numbered from 1, so that a call looks at only one of them, and nothing counts them.
CREATE TABLE numbered_hits (
	bucket TEXT NOT NULL, -- a digest of user and row
	expires BIGINT NOT NULL,
	taken BIGINT NOT NULL DEFAULT 0, -- the same as expires for a hit that is older than this table
	number BIGINT NOT NULL DEFAULT 0
);
INSERT INTO numbered_hits SELECT bucket, expires, expires, ROW_NUMBER() OVER (PARTITION BY bucket ORDER BY expires) FROM rate_hits;
DROP TABLE rate_hits;
DROP TABLE rate_buckets;
ALTER TABLE numbered_hits RENAME TO rate_hits;
CREATE INDEX rate_hits_by_number ON rate_hits (bucket, number);
