-- One row. `restore_id` changes at each restore, so that work begun before it cannot be stored after it.
-- New traces and revisions get ids above the last ones, so that none takes over a deleted one's.
CREATE TABLE workspace (
    restore_id TEXT NOT NULL,
    last_trace_id INTEGER NOT NULL,
    last_revision_id INTEGER NOT NULL
);
INSERT INTO workspace VALUES ('', 0, 0);

-- A deleted dataset keeps its row, without its name. Its runs stay too, as the record of what was spent.
ALTER TABLE datasets ADD COLUMN deletion TEXT CHECK (deletion IN ('begun', 'compacted', 'done'));

DROP TRIGGER labels_never_go;
CREATE TRIGGER labels_never_go BEFORE DELETE ON labels
    WHEN (SELECT deletion FROM datasets WHERE id = old.dataset_id) IS NULL
    BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;

DROP TRIGGER draft_labels_never_go;
CREATE TRIGGER draft_labels_never_go BEFORE DELETE ON draft_labels
    WHEN (SELECT deletion FROM revisions r JOIN traces t ON t.id = r.trace_id
          JOIN datasets d ON d.id = t.dataset_id WHERE r.id = old.revision_id) IS NULL
    BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;

CREATE TRIGGER no_calls_about_the_deleted BEFORE INSERT ON calls
    WHEN (SELECT deletion FROM runs JOIN datasets d ON d.id = dataset_id WHERE runs.id = new.run_id) NOT NULL
    BEGIN SELECT RAISE(ABORT, 'the dataset is deleted'); END;
