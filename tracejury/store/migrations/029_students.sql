-- A run with a `promise` (JSON) is a fast one. With `finishes`, its teacher takes as many traces as the promise
-- needs. `by_students` counts their answers, which are not in `answered`.
ALTER TABLE runs ADD COLUMN promise TEXT;
ALTER TABLE runs ADD COLUMN finishes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN keeps_students INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN by_students INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN stage TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN stage_share REAL NOT NULL DEFAULT 0;

-- One question of one fast run. It `is_selective` while its teacher's results are of picked traces and others
-- have none. It `is_intact` until another student replaces one of its answers. `drifted_at` is the id of the
-- result after which the teacher takes all live traces, to teach it again.
CREATE TABLE students (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    scorer_id INTEGER NOT NULL REFERENCES scorer_versions,
    version_id INTEGER NOT NULL REFERENCES question_versions,
    run_id INTEGER NOT NULL REFERENCES runs,
    filter TEXT NOT NULL,
    briefing TEXT NOT NULL,
    shown TEXT,
    is_done INTEGER NOT NULL DEFAULT 0,
    is_selective INTEGER NOT NULL DEFAULT 0,
    is_intact INTEGER NOT NULL DEFAULT 1,
    drifted_at INTEGER,
    retrainings INTEGER NOT NULL DEFAULT 0,
    UNIQUE (run_id, version_id)
);
CREATE INDEX students_by_question ON students (dataset_id, scorer_id, version_id);

-- What is large, and is kept apart so that an update of a student does not write it again.
CREATE TABLE student_parts (
    student_id INTEGER NOT NULL,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    name TEXT NOT NULL CHECK (name IN ('traces', 'plan', 'model')),
    content BLOB NOT NULL,
    PRIMARY KEY (student_id, name)
);

-- Random live traces that the teacher is asked about too. With no verdict, the student had left it to the teacher.
CREATE TABLE student_checks (
    student_id INTEGER NOT NULL,
    revision_id INTEGER NOT NULL REFERENCES revisions,
    verdict TEXT,
    PRIMARY KEY (student_id, revision_id)
) WITHOUT ROWID;
CREATE INDEX student_checks_by_revision ON student_checks (revision_id);

-- Set where a student answered a trace that it was checked on, and so not for a live trace.
ALTER TABLE results ADD COLUMN student_id INTEGER;

CREATE TABLE student_counts (
    dataset_id INTEGER NOT NULL,
    scorer_id INTEGER NOT NULL,
    version_id INTEGER NOT NULL,
    student_id INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    size INTEGER NOT NULL,
    PRIMARY KEY (dataset_id, scorer_id, version_id, student_id, verdict)
) WITHOUT ROWID;

CREATE TRIGGER count_new_students_result AFTER INSERT ON results WHEN new.origin = 'student' BEGIN
    INSERT INTO student_counts VALUES (new.dataset_id, new.scorer_id, new.version_id,
        coalesce(new.student_id, 0), coalesce(new.verdict, 'unknown'), new.is_current)
        ON CONFLICT DO UPDATE SET size = size + excluded.size;
END;
CREATE TRIGGER count_changed_students_result AFTER UPDATE OF origin, student_id, verdict, is_current ON results
WHEN 'student' IN (old.origin, new.origin) BEGIN
    UPDATE student_counts SET size = size - old.is_current
        WHERE old.origin = 'student' AND (dataset_id, scorer_id, version_id, student_id, verdict) = (
            old.dataset_id, old.scorer_id, old.version_id, coalesce(old.student_id, 0),
            coalesce(old.verdict, 'unknown'));
    INSERT INTO student_counts SELECT new.dataset_id, new.scorer_id, new.version_id,
        coalesce(new.student_id, 0), coalesce(new.verdict, 'unknown'), new.is_current
        WHERE new.origin = 'student'
        ON CONFLICT DO UPDATE SET size = size + excluded.size;
    UPDATE students SET is_intact = 0 WHERE id = old.student_id AND id != new.student_id AND is_intact;
END;
