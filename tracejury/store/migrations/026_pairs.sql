CREATE TABLE field_directions (
    name TEXT PRIMARY KEY,
    good TEXT NOT NULL CHECK (good IN ('higher', 'lower', 'neither'))
) WITHOUT ROWID;

-- An audit of the change from a baseline. `pairs` are little-endian 64-bit integers, four to a pair and in the
-- order of drawing: its stratum, its case, and its revisions before and after. `cases_hash` says which traces
-- were paired with which, and `link` has the comparison's address as JSON. Its draws are those of one row of
-- `audits` in each of its datasets.
CREATE TABLE pair_audits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    baseline_id INTEGER NOT NULL REFERENCES datasets,
    meaning_ids TEXT NOT NULL,
    link TEXT NOT NULL,
    cases_hash TEXT NOT NULL,
    planned INTEGER NOT NULL CHECK (planned > 0),
    drawn INTEGER NOT NULL,
    pairs BLOB NOT NULL,
    UNIQUE (dataset_id, baseline_id, meaning_ids)
);

ALTER TABLE audits ADD COLUMN pair_audit INTEGER NOT NULL DEFAULT 0;
DROP INDEX open_audits;
CREATE UNIQUE INDEX open_audits ON audits (dataset_id, meaning_ids, pair_audit) WHERE closed_at IS NULL;
