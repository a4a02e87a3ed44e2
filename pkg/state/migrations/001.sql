-- One dialect serves SQLite and PostgreSQL. Times are Unix milliseconds.

CREATE TABLE serials (
	source TEXT PRIMARY KEY,
	serial BIGINT NOT NULL
);
