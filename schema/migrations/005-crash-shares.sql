-- Each namespace's part of crash_totals, so that the one which holds the most pays for a new record.

CREATE TABLE crash_shares (
    namespace  TEXT    NOT NULL PRIMARY KEY,
    signatures INTEGER NOT NULL,
    records    INTEGER NOT NULL,
    bytes      INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

INSERT INTO crash_shares SELECT namespace, count(*), sum(kept),
    (SELECT coalesce(sum(length(summary)), 0) FROM crash_records WHERE namespace = g.namespace) +
    (SELECT coalesce(sum(length(module)), 0) FROM crash_inputs WHERE namespace = g.namespace)
    FROM crash_groups AS g GROUP BY namespace;

DROP INDEX crash_groups_by_kept;
DROP INDEX crash_groups_by_bytes;
CREATE INDEX crash_groups_by_kept ON crash_groups (namespace, kept DESC, last_at);
CREATE INDEX crash_groups_by_bytes ON crash_groups (namespace, kept > 1, kept_bytes);

-- A namespace has a group before it has a record or an input.
CREATE TRIGGER crash_share_group_added AFTER INSERT ON crash_groups BEGIN
    INSERT INTO crash_shares VALUES (new.namespace, 1, 0, 0) ON CONFLICT DO UPDATE SET signatures = signatures + 1;
END;

CREATE TRIGGER crash_share_group_removed AFTER DELETE ON crash_groups BEGIN
    UPDATE crash_shares SET signatures = signatures - 1 WHERE namespace = old.namespace;
END;

CREATE TRIGGER crash_share_record_added AFTER INSERT ON crash_records BEGIN
    UPDATE crash_shares SET records = records + 1, bytes = bytes + length(new.summary) WHERE namespace = new.namespace;
END;

CREATE TRIGGER crash_share_record_removed AFTER DELETE ON crash_records BEGIN
    UPDATE crash_shares SET records = records - 1, bytes = bytes - length(old.summary) WHERE namespace = old.namespace;
END;

CREATE TRIGGER crash_share_input_added AFTER INSERT ON crash_inputs BEGIN
    UPDATE crash_shares SET bytes = bytes + length(new.module) WHERE namespace = new.namespace;
END;

CREATE TRIGGER crash_share_input_replaced AFTER UPDATE ON crash_inputs BEGIN
    UPDATE crash_shares SET bytes = bytes + length(new.module) - length(old.module) WHERE namespace = new.namespace;
END;

CREATE TRIGGER crash_share_input_removed AFTER DELETE ON crash_inputs BEGIN
    UPDATE crash_shares SET bytes = bytes - length(old.module) WHERE namespace = old.namespace;
END;
