-- A random audit of one behavior, or of all of a rubric's dimensions. `meaning_ids` is a sorted JSON list.
-- `planned` is the size fixed when it opened, at which gates read it. `wanted` grows if it is extended.
CREATE TABLE audits (
    id INTEGER PRIMARY KEY,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    meaning_ids TEXT NOT NULL,
    seed INTEGER NOT NULL,
    planned INTEGER NOT NULL CHECK (planned > 0),
    wanted INTEGER NOT NULL CHECK (wanted >= planned),
    author TEXT NOT NULL,
    opened_at TEXT NOT NULL,
    closed_at TEXT
);
CREATE UNIQUE INDEX open_audits ON audits (dataset_id, meaning_ids) WHERE closed_at IS NULL;

-- `members` are revision ids, as little-endian 64-bit integers, in the order in which they are drawn.
-- The last ids are those of all the strata that were frozen together.
CREATE TABLE audit_strata (
    audit_id INTEGER NOT NULL REFERENCES audits,
    number INTEGER NOT NULL,
    size INTEGER NOT NULL,
    last_trace_id INTEGER NOT NULL,
    last_revision_id INTEGER NOT NULL,
    members BLOB NOT NULL,
    UNIQUE (audit_id, number)
);
CREATE TRIGGER strata_never_change BEFORE UPDATE ON audit_strata
    BEGIN SELECT RAISE(ABORT, 'an audit''s strata are frozen'); END;

CREATE TABLE audit_draws (
    audit_id INTEGER NOT NULL REFERENCES audits,
    sequence INTEGER NOT NULL,
    stratum INTEGER NOT NULL,
    revision_id INTEGER NOT NULL REFERENCES revisions,
    PRIMARY KEY (audit_id, sequence),
    UNIQUE (audit_id, revision_id)
) WITHOUT ROWID;

ALTER TABLE questions ADD COLUMN learns INTEGER NOT NULL DEFAULT 1;

-- Derived: how labels correct one scorer's answers. It is due again when `events` has moved on.
CREATE TABLE lessons (
    version_id INTEGER NOT NULL REFERENCES question_versions,
    scorer_id INTEGER NOT NULL REFERENCES scorer_versions,
    events INTEGER NOT NULL,
    lesson TEXT NOT NULL,
    PRIMARY KEY (version_id, scorer_id)
);

CREATE TABLE result_features (
    result_id INTEGER PRIMARY KEY REFERENCES results,
    features BLOB NOT NULL
);

-- Derived from a lesson, beside the scorer's own answer. All are null where nothing is learned.
ALTER TABLE results ADD COLUMN learned_verdict TEXT;
ALTER TABLE results ADD COLUMN learned_p_present REAL;
ALTER TABLE results ADD COLUMN learned_p_absent REAL;
ALTER TABLE results ADD COLUMN learned_p_not_observable REAL;
ALTER TABLE results ADD COLUMN learned_score REAL;
ALTER TABLE results ADD COLUMN learned_confidence REAL;
DROP INDEX current_results;
CREATE INDEX current_results ON results (
    dataset_id, scorer_id, version_id, status, verdict, learned_verdict, revision_id, p_present,
    learned_p_present, score, learned_score, confidence, learned_confidence, is_current
) WHERE is_current = 1;
