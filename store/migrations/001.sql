-- Columns marked "sealed" are encrypted when the database has a passphrase, and
-- are listed in vault.go. Times are nanoseconds of the node's steady clock,
-- unless they say otherwise. The identity and CBOR records end in a CRC-32, and
-- an attachment begins with 4,096 zeros.

CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE identity (private BLOB NOT NULL); -- sealed

CREATE TABLE spend (
    radio TEXT NOT NULL, id INTEGER NOT NULL, band TEXT NOT NULL,
    at INTEGER NOT NULL, airtime INTEGER NOT NULL, cause TEXT NOT NULL,
    PRIMARY KEY (radio, id)
) WITHOUT ROWID;

CREATE TABLE conversation (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    target TEXT UNIQUE, -- null for a group that has been left
    kind TEXT NOT NULL,
    last_read INTEGER NOT NULL DEFAULT 0,
    muted INTEGER NOT NULL DEFAULT 0,
    draft BLOB -- sealed
);

CREATE TABLE message (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL REFERENCES conversation ON DELETE CASCADE,
    author BLOB,
    mine INTEGER NOT NULL,
    state TEXT NOT NULL,
    note TEXT NOT NULL DEFAULT '',
    time INTEGER NOT NULL, -- Unix milliseconds by the wall clock
    mention INTEGER NOT NULL DEFAULT 0,
    text BLOB,      -- sealed
    file_name BLOB, -- sealed; null without a file
    file_size INTEGER NOT NULL DEFAULT 0,
    ref BLOB        -- the protocol's own
);
CREATE INDEX message_by_conversation ON message (conversation, id);
CREATE INDEX outbox ON message (conversation, id) WHERE state = 'queued';

CREATE TABLE attachment (
    message INTEGER PRIMARY KEY REFERENCES message ON DELETE CASCADE,
    data BLOB -- sealed
);

CREATE TABLE reader (
    message INTEGER NOT NULL REFERENCES message ON DELETE CASCADE,
    key BLOB NOT NULL,
    PRIMARY KEY (message, key)
) WITHOUT ROWID;

CREATE TABLE group_state (
    conversation INTEGER PRIMARY KEY REFERENCES conversation ON DELETE CASCADE,
    state BLOB -- sealed CBOR
);

CREATE TABLE sent_box (
    conversation INTEGER NOT NULL REFERENCES conversation ON DELETE CASCADE,
    position INTEGER NOT NULL,
    stored_at INTEGER NOT NULL,
    record BLOB NOT NULL, -- sealed CBOR
    UNIQUE (conversation, position)
);

CREATE TABLE piece (
    id INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL REFERENCES conversation ON DELETE CASCADE,
    message INTEGER NOT NULL,
    data BLOB -- sealed
);
CREATE INDEX piece_by_message ON piece (conversation, message);

CREATE TABLE stream (
    id INTEGER PRIMARY KEY,
    record BLOB NOT NULL -- sealed CBOR
);

CREATE TABLE stream_box (
    stream INTEGER NOT NULL REFERENCES stream ON DELETE CASCADE,
    number INTEGER NOT NULL,
    state TEXT NOT NULL,
    data BLOB, -- sealed
    UNIQUE (stream, number)
);
CREATE INDEX stream_outbox ON stream_box (stream, number) WHERE state IN ('queued', 'deleting');

CREATE TABLE replica (
    address BLOB PRIMARY KEY, flags INTEGER NOT NULL, mode INTEGER NOT NULL,
    pinned INTEGER NOT NULL, shares INTEGER NOT NULL
) WITHOUT ROWID;

-- What this node holds as a replica.
CREATE TABLE box (
    id BLOB NOT NULL PRIMARY KEY, epoch INTEGER NOT NULL, stored_at INTEGER NOT NULL,
    tombstone INTEGER NOT NULL, signature BLOB NOT NULL, ciphertext BLOB
); -- with a rowid, or each large box would take an overflow page of its own
CREATE INDEX box_by_age ON box (tombstone, stored_at, epoch);

CREATE TABLE forward (
    seq INTEGER PRIMARY KEY,
    peer BLOB NOT NULL,
    box BLOB NOT NULL REFERENCES box ON DELETE CASCADE,
    mixnet BLOB,
    UNIQUE (box, peer)
);
CREATE INDEX forward_by_peer ON forward (peer, seq);

-- Reticulum destinations as last heard, and what the user said of them.
CREATE TABLE peer (
    address BLOB PRIMARY KEY, name_hash BLOB, app_data BLOB,
    hops INTEGER NOT NULL DEFAULT 0, heard INTEGER NOT NULL DEFAULT 0,
    petname TEXT NOT NULL DEFAULT '', blocked INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE spore_record (
    kind TEXT NOT NULL, key BLOB NOT NULL,
    value BLOB, -- sealed
    UNIQUE (kind, key)
);

CREATE TABLE spore_slot (
    slot INTEGER PRIMARY KEY,
    label BLOB,
    wire BLOB -- sealed
);
