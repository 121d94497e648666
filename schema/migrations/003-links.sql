-- Share links. They are never evicted: past the limit on their size, new ones are refused.
CREATE TABLE links (
    maker      TEXT    NOT NULL, -- a token's name; the id alone opens a link
    id         TEXT    NOT NULL UNIQUE,
    created_at INTEGER NOT NULL, -- seconds since 1970
    sha256     TEXT    NOT NULL, -- of the body before it was compressed
    body       BLOB    NOT NULL, -- zstd of JSON
    PRIMARY KEY (maker, id)
) STRICT;

CREATE INDEX links_by_body ON links (maker, sha256);

CREATE TABLE link_totals (
    bytes INTEGER NOT NULL
) STRICT;

INSERT INTO link_totals VALUES (0);

-- 256 stands for a row's other columns and its indexes.
CREATE TRIGGER link_added AFTER INSERT ON links BEGIN
    UPDATE link_totals SET bytes = bytes + length(new.body) + 256;
END;

CREATE TRIGGER link_removed AFTER DELETE ON links BEGIN
    UPDATE link_totals SET bytes = bytes - length(old.body) - 256;
END;
