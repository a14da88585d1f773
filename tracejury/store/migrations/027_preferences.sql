-- Two runs of one case, drawn for one person to pick between. A browser knows a pair only by its random id.
-- The filters say which traces it was drawn from.
CREATE TABLE blind_pairs (
    id TEXT PRIMARY KEY,
    reviewer TEXT NOT NULL,
    new_side TEXT NOT NULL CHECK (new_side IN ('a', 'b')),
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    filter TEXT NOT NULL,
    revision_id INTEGER NOT NULL REFERENCES revisions,
    baseline_id INTEGER NOT NULL REFERENCES datasets,
    baseline_filter TEXT NOT NULL,
    baseline_revision_id INTEGER NOT NULL REFERENCES revisions
);
CREATE INDEX blind_pairs_by_dataset ON blind_pairs (dataset_id, baseline_id);
CREATE INDEX blind_pairs_by_revision ON blind_pairs (revision_id);
CREATE INDEX blind_pairs_by_baseline_revision ON blind_pairs (baseline_revision_id);

-- Every pick, and every undo of one. A pick stands until an event `undoes` it.
CREATE TABLE picks (
    sequence INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    pair_id TEXT NOT NULL REFERENCES blind_pairs,
    time TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    verdict TEXT CHECK (verdict IN ('new', 'baseline', 'tie', 'cannot_tell')),
    note TEXT NOT NULL,
    blind INTEGER NOT NULL,
    undoes TEXT UNIQUE,
    CHECK ((verdict IS NULL) = (undoes IS NOT NULL))
);
CREATE INDEX picks_by_pair ON picks (pair_id);

-- Who has been told which side of a comparison a run is on. Their later picks about it are not blind.
CREATE TABLE side_reveals (
    revision_id INTEGER NOT NULL REFERENCES revisions,
    reviewer TEXT NOT NULL,
    PRIMARY KEY (revision_id, reviewer)
) WITHOUT ROWID;

CREATE TRIGGER picks_never_change BEFORE UPDATE ON picks
    BEGIN SELECT RAISE(ABORT, 'picks are append-only'); END;
CREATE TRIGGER picks_never_go BEFORE DELETE ON picks
    WHEN EXISTS (SELECT 1 FROM blind_pairs WHERE id = old.pair_id)
    BEGIN SELECT RAISE(ABORT, 'picks are append-only'); END;
CREATE TRIGGER picked_pairs_never_go BEFORE DELETE ON blind_pairs
    WHEN EXISTS (SELECT 1 FROM picks WHERE pair_id = old.id) AND NOT EXISTS (
        SELECT 1 FROM datasets WHERE id IN (old.dataset_id, old.baseline_id) AND deletion NOT NULL)
    BEGIN SELECT RAISE(ABORT, 'picks are append-only'); END;

-- Deleting finds a pair by its `revision_id`. It must go with its other run too, and take its picks along.
CREATE TRIGGER pairs_go_with_their_baseline AFTER DELETE ON revisions
    BEGIN DELETE FROM blind_pairs WHERE baseline_revision_id = old.id; END;
CREATE TRIGGER picks_go_with_their_pair AFTER DELETE ON blind_pairs
    BEGIN DELETE FROM picks WHERE pair_id = old.id; END;
