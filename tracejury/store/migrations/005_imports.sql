-- The traces that were joined into a conversation, so that a later file can go on with it.
-- Of a turn's versions, the last stands. A turn with no `messages` is its trace's revision of that hash.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    trace_id INTEGER NOT NULL REFERENCES traces,
    thread TEXT NOT NULL,
    turn TEXT NOT NULL,
    hash TEXT NOT NULL,
    own_id TEXT NOT NULL,
    time TEXT NOT NULL,
    position REAL,
    messages TEXT,
    metadata TEXT,
    UNIQUE (trace_id, turn, hash)
);
CREATE INDEX turns_by_thread ON turns (thread);

-- The columns that someone chose for files with these columns.
CREATE TABLE layouts (signature TEXT PRIMARY KEY, layout TEXT NOT NULL) WITHOUT ROWID;

-- Merging the search index less eagerly takes an eighth off the time to store an import.
INSERT INTO revision_search (revision_search, rank) VALUES ('automerge', 16);
