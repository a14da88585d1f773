-- Every state that a behavior or a rubric has been saved in. The latest id is what an edit builds on.
CREATE TABLE definition_saves (
    id INTEGER PRIMARY KEY,
    definition_id INTEGER NOT NULL REFERENCES definitions,
    body TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX saves_of_definition ON definition_saves (definition_id, id);
INSERT INTO definition_saves (definition_id, body, author, created_at)
    SELECT id, body, '', strftime('%Y-%m-%dT%H:%M:%f000Z') FROM definitions WHERE kind != 'scorer';

-- The save that a person's exported file holds, so that loading it cannot undo a colleague's later work.
CREATE TABLE exported_saves (
    definition_id INTEGER NOT NULL REFERENCES definitions,
    author TEXT NOT NULL,
    save_id INTEGER NOT NULL REFERENCES definition_saves,
    PRIMARY KEY (definition_id, author)
) WITHOUT ROWID;

-- Labels that are on their way, or in an exported file, still name a question by the id that it had.
CREATE TABLE former_ids (
    rubric TEXT NOT NULL,
    name TEXT NOT NULL,
    question_id INTEGER NOT NULL REFERENCES questions,
    PRIMARY KEY (rubric, name)
) WITHOUT ROWID;

-- One person's work on one definition. `body` is null when nothing is unsaved. `base` is the save that
-- it began from, or 0 for a new definition. `tries` lists the bodies tried since.
CREATE TABLE drafts (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('behavior', 'rubric')),
    name TEXT NOT NULL,
    author TEXT NOT NULL,
    body TEXT,
    base INTEGER NOT NULL DEFAULT 0,
    tries TEXT NOT NULL DEFAULT '[]',
    from_form INTEGER NOT NULL DEFAULT 0,  -- Typed in the browser, so there is no other copy of it.
    UNIQUE (kind, name, author)
);

-- The traces whose answers a draft has shown. Those with a `position` are its sample.
-- `dimension` is empty for a behavior, here and below.
CREATE TABLE draft_traces (
    draft_id INTEGER NOT NULL REFERENCES drafts ON DELETE CASCADE,
    dimension TEXT NOT NULL,
    revision_id INTEGER NOT NULL REFERENCES revisions,
    position INTEGER,
    PRIMARY KEY (draft_id, dimension, revision_id)
) WITHOUT ROWID;

-- Labels given beside a wording that is no version yet. They are `filed` once they are in `labels`,
-- under the same id. One with no verdict takes back the one before it.
CREATE TABLE draft_labels (
    sequence INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    draft_id INTEGER NOT NULL REFERENCES drafts,
    dimension TEXT NOT NULL,
    revision_id INTEGER NOT NULL REFERENCES revisions,
    wording TEXT NOT NULL,
    verdict TEXT,
    time TEXT NOT NULL,
    filed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX labels_of_draft ON draft_labels (draft_id, filed);
CREATE TRIGGER draft_labels_never_go BEFORE DELETE ON draft_labels
    BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;

-- A cache of answers to drafts. They stay out of `results`, whose traces are a random sample.
CREATE TABLE draft_answers (
    id INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    version TEXT NOT NULL,
    revision_id INTEGER NOT NULL REFERENCES revisions,
    answer TEXT NOT NULL,
    UNIQUE (fingerprint, version, revision_id)
);

-- For search by meaning: one row of int8 numbers for each passage of the revision.
CREATE TABLE revision_vectors (
    revision_id INTEGER PRIMARY KEY REFERENCES revisions,
    method TEXT NOT NULL,
    vectors BLOB NOT NULL
);
