-- The result cache. A released migration is never edited: a change is a new file.

-- Apart from `results`, because SQLite rewrites a whole row when one column of it changes.
CREATE TABLE result_blobs (
    id       INTEGER PRIMARY KEY,
    checksum TEXT NOT NULL, -- SHA-256 of the namespace, the key and the two columns below
    summary  BLOB NOT NULL, -- zstd of JSON: all of the result but its output
    output   BLOB NOT NULL  -- zstd
) STRICT;

CREATE TABLE results (
    namespace TEXT    NOT NULL,
    key       TEXT    NOT NULL,
    blob_id   INTEGER NOT NULL,
    size      INTEGER NOT NULL, -- the bytes that count against the cache's limit
    used_at   INTEGER NOT NULL, -- microseconds since 1970
    PRIMARY KEY (namespace, key)
) STRICT, WITHOUT ROWID;

CREATE INDEX results_by_use ON results (used_at);

-- One row, so that neither start-up nor eviction has to count.
CREATE TABLE result_totals (
    entries INTEGER NOT NULL,
    bytes   INTEGER NOT NULL
) STRICT;

INSERT INTO result_totals VALUES (0, 0);

CREATE TRIGGER result_added AFTER INSERT ON results BEGIN
    UPDATE result_totals SET entries = entries + 1, bytes = bytes + new.size;
END;

CREATE TRIGGER result_removed AFTER DELETE ON results BEGIN
    UPDATE result_totals SET entries = entries - 1, bytes = bytes - old.size;
    DELETE FROM result_blobs WHERE id = old.blob_id;
END;
