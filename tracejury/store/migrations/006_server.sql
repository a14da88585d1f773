-- Who may sign in. Once there is a row, everyone must. A revoked account keeps its row and loses its token.
CREATE TABLE accounts (
    folded TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('admin', 'reviewer')),
    token_hash TEXT UNIQUE,
    created_at TEXT NOT NULL
) WITHOUT ROWID;

-- One trace's part of an OTLP request, as compressed OTLP/JSON. It is kept, so that a span that
-- comes at any later time can be joined with the rest. `due_at` is null once its trace is rebuilt.
CREATE TABLE span_batches (
    id INTEGER PRIMARY KEY,
    dataset TEXT NOT NULL,
    trace TEXT NOT NULL,
    digest TEXT NOT NULL,
    due_at REAL,
    body BLOB NOT NULL,
    UNIQUE (dataset, trace, digest)
);
CREATE INDEX new_span_batches ON span_batches (due_at, dataset, trace) WHERE due_at NOT NULL;

-- How many received traces held no conversation, and why the latest did not.
CREATE TABLE span_problems (dataset TEXT PRIMARY KEY, reason TEXT NOT NULL, traces INTEGER NOT NULL) WITHOUT ROWID;

-- A dataset that scores a share of its new traces by itself: those after `after_trace_id`.
-- With no `definition_ids`, it scores all that users have defined. `spent` is by the runs before `run_id`.
CREATE TABLE watches (
    dataset_id INTEGER PRIMARY KEY REFERENCES datasets,
    scorer TEXT NOT NULL,
    share REAL NOT NULL CHECK (share > 0 AND share <= 1),
    definition_ids TEXT NOT NULL,
    budget REAL,
    spent REAL NOT NULL DEFAULT 0,
    after_trace_id INTEGER NOT NULL,
    seen_revision_id INTEGER NOT NULL,
    run_id INTEGER REFERENCES runs,
    message TEXT NOT NULL DEFAULT ''
);

ALTER TABLE runs ADD COLUMN after_trace_id INTEGER NOT NULL DEFAULT 0;
