-- Crash records. Times are microseconds since 1970.

CREATE TABLE crash_inputs (
    namespace TEXT NOT NULL,
    sha256    TEXT NOT NULL,
    module    BLOB NOT NULL, -- zstd
    UNIQUE (namespace, sha256)
) STRICT;

-- A group outlives its records.
CREATE TABLE crash_groups (
    namespace  TEXT    NOT NULL,
    signature  TEXT    NOT NULL,
    kind       TEXT    NOT NULL,
    stage      TEXT,
    pass       TEXT,
    count      INTEGER NOT NULL, -- of occurrences, kept or not
    first_at   INTEGER NOT NULL,
    last_at    INTEGER NOT NULL,
    kept       INTEGER NOT NULL DEFAULT 0,
    kept_bytes INTEGER NOT NULL DEFAULT 0, -- the sum of its records' weights
    PRIMARY KEY (namespace, signature)
) STRICT, WITHOUT ROWID;

CREATE INDEX crash_groups_by_kept ON crash_groups (kept DESC, last_at);
CREATE INDEX crash_groups_by_bytes ON crash_groups (kept > 1, kept_bytes);

CREATE TABLE crash_records (
    serial       INTEGER PRIMARY KEY,
    namespace    TEXT    NOT NULL,
    id           TEXT    NOT NULL,
    signature    TEXT    NOT NULL,
    reduced      INTEGER NOT NULL, -- 1 for the result of a reduction, which is no occurrence
    created_at   INTEGER NOT NULL,
    weight       INTEGER NOT NULL, -- its bytes, if it shared its input with no other record
    input_sha256 TEXT    NOT NULL,
    message      TEXT,
    checksum     TEXT    NOT NULL, -- SHA-256 of the next column
    summary      BLOB    NOT NULL, -- zstd of JSON: all of the record but its input
    UNIQUE (namespace, id)
) STRICT;

CREATE INDEX crash_records_by_group ON crash_records (namespace, signature, reduced);
CREATE INDEX crash_records_by_input ON crash_records (namespace, input_sha256);
CREATE INDEX crash_records_by_age ON crash_records (created_at);

-- One row, so that retention never has to count.
CREATE TABLE crash_totals (
    signatures INTEGER NOT NULL,
    records    INTEGER NOT NULL,
    bytes      INTEGER NOT NULL
) STRICT;

INSERT INTO crash_totals VALUES (0, 0, 0);

CREATE TRIGGER crash_input_added AFTER INSERT ON crash_inputs BEGIN
    UPDATE crash_totals SET bytes = bytes + length(new.module);
END;

CREATE TRIGGER crash_input_replaced AFTER UPDATE ON crash_inputs BEGIN
    UPDATE crash_totals SET bytes = bytes + length(new.module) - length(old.module);
END;

CREATE TRIGGER crash_input_removed AFTER DELETE ON crash_inputs BEGIN
    UPDATE crash_totals SET bytes = bytes - length(old.module);
END;

CREATE TRIGGER crash_group_added AFTER INSERT ON crash_groups BEGIN
    UPDATE crash_totals SET signatures = signatures + 1;
END;

CREATE TRIGGER crash_group_removed AFTER DELETE ON crash_groups BEGIN
    UPDATE crash_totals SET signatures = signatures - 1;
END;

CREATE TRIGGER crash_record_added AFTER INSERT ON crash_records BEGIN
    UPDATE crash_totals SET records = records + 1, bytes = bytes + length(new.summary);
    UPDATE crash_groups SET kept = kept + 1, kept_bytes = kept_bytes + new.weight
        WHERE namespace = new.namespace AND signature = new.signature;
END;

CREATE TRIGGER crash_record_removed AFTER DELETE ON crash_records BEGIN
    UPDATE crash_totals SET records = records - 1, bytes = bytes - length(old.summary);
    UPDATE crash_groups SET kept = kept - 1, kept_bytes = kept_bytes - old.weight
        WHERE namespace = old.namespace AND signature = old.signature;
    DELETE FROM crash_inputs WHERE namespace = old.namespace AND sha256 = old.input_sha256 AND NOT EXISTS
        (SELECT 1 FROM crash_records WHERE namespace = old.namespace AND input_sha256 = old.input_sha256);
END;
