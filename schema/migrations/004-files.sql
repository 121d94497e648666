-- The files of crash records and of share links. The cache's eviction never touches them, and each goes with its
-- last owner.

-- A record's files lie in crash_inputs, so they are shared with modules and count in crash_totals.
CREATE TABLE crash_files (
    serial    INTEGER NOT NULL, -- of the record
    namespace TEXT    NOT NULL,
    sha256    TEXT    NOT NULL,
    PRIMARY KEY (serial, sha256)
) STRICT, WITHOUT ROWID;

CREATE INDEX crash_files_by_content ON crash_files (namespace, sha256);

CREATE TRIGGER crash_file_removed AFTER DELETE ON crash_files BEGIN
    DELETE FROM crash_inputs WHERE namespace = old.namespace AND sha256 = old.sha256
        AND NOT EXISTS (SELECT 1 FROM crash_records WHERE namespace = old.namespace AND input_sha256 = old.sha256)
        AND NOT EXISTS (SELECT 1 FROM crash_files WHERE namespace = old.namespace AND sha256 = old.sha256);
END;

DROP TRIGGER crash_record_removed;

CREATE TRIGGER crash_record_removed AFTER DELETE ON crash_records BEGIN
    UPDATE crash_totals SET records = records - 1, bytes = bytes - length(old.summary);
    UPDATE crash_groups SET kept = kept - 1, kept_bytes = kept_bytes - old.weight
        WHERE namespace = old.namespace AND signature = old.signature;
    DELETE FROM crash_files WHERE serial = old.serial;
    DELETE FROM crash_inputs WHERE namespace = old.namespace AND sha256 = old.input_sha256
        AND NOT EXISTS (SELECT 1 FROM crash_records WHERE namespace = old.namespace AND input_sha256 = old.input_sha256)
        AND NOT EXISTS (SELECT 1 FROM crash_files WHERE namespace = old.namespace AND sha256 = old.input_sha256);
END;

-- Shared among the links of one maker, so that nobody learns from the room that is left what another has stored.
CREATE TABLE link_contents (
    maker   TEXT NOT NULL,
    sha256  TEXT NOT NULL,
    content BLOB NOT NULL, -- zstd
    UNIQUE (maker, sha256)
) STRICT;

CREATE TABLE link_files (
    link   TEXT NOT NULL, -- its id
    maker  TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    PRIMARY KEY (link, sha256)
) STRICT, WITHOUT ROWID;

CREATE INDEX link_files_by_content ON link_files (maker, sha256);

-- 256 stands for a row's other columns and its indexes.
CREATE TRIGGER link_content_added AFTER INSERT ON link_contents BEGIN
    UPDATE link_totals SET bytes = bytes + length(new.content) + 256;
END;

CREATE TRIGGER link_content_replaced AFTER UPDATE ON link_contents BEGIN
    UPDATE link_totals SET bytes = bytes + length(new.content) - length(old.content);
END;

CREATE TRIGGER link_content_removed AFTER DELETE ON link_contents BEGIN
    UPDATE link_totals SET bytes = bytes - length(old.content) - 256;
END;

CREATE TRIGGER link_file_added AFTER INSERT ON link_files BEGIN
    UPDATE link_totals SET bytes = bytes + 256;
END;

CREATE TRIGGER link_file_removed AFTER DELETE ON link_files BEGIN
    UPDATE link_totals SET bytes = bytes - 256;
    DELETE FROM link_contents WHERE maker = old.maker AND sha256 = old.sha256
        AND NOT EXISTS (SELECT 1 FROM link_files WHERE maker = old.maker AND sha256 = old.sha256);
END;

CREATE TRIGGER link_removed_with_files AFTER DELETE ON links BEGIN
    DELETE FROM link_files WHERE link = old.id;
END;
