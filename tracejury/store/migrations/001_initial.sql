CREATE TABLE datasets (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    review_budget INTEGER NOT NULL DEFAULT 200 CHECK (review_budget >= 0),
    reviews_needed INTEGER NOT NULL DEFAULT 1 CHECK (reviews_needed BETWEEN 1 AND 5),
    created_at TEXT NOT NULL
);

-- `shuffle` is a lasting random order, so whatever part of a dataset is scored is a random sample.
CREATE TABLE traces (
    id INTEGER PRIMARY KEY,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    name TEXT NOT NULL,
    revision_id INTEGER NOT NULL UNIQUE REFERENCES revisions DEFERRABLE INITIALLY DEFERRED,
    shuffle INTEGER NOT NULL DEFAULT (random() & 0x7FFFFFFFFFFFFFFF),
    UNIQUE (dataset_id, name)
);
CREATE INDEX traces_in_order ON traces (dataset_id, id, revision_id);
CREATE INDEX traces_shuffled ON traces (dataset_id, shuffle, revision_id);

CREATE TABLE revisions (
    id INTEGER PRIMARY KEY,
    trace_id INTEGER NOT NULL REFERENCES traces,
    hash TEXT NOT NULL,
    opening TEXT NOT NULL,
    message_count INTEGER NOT NULL,
    ending TEXT NOT NULL,
    source TEXT NOT NULL,
    created_at TEXT NOT NULL,
    UNIQUE (trace_id, hash)
);

CREATE TABLE revision_bodies (
    revision_id INTEGER PRIMARY KEY REFERENCES revisions,
    messages TEXT NOT NULL,
    metadata TEXT NOT NULL
);

-- Its rowid is the revision's id.
CREATE VIRTUAL TABLE revision_search USING fts5(
    text, content='', columnsize=0,
    tokenize="unicode61 remove_diacritics 2 categories 'L* N* M* Co So'"
);

-- What users edit, as JSON. What was scored or labelled is kept in the version tables.
CREATE TABLE definitions (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('behavior', 'rubric', 'scorer')),
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    built_in INTEGER NOT NULL,
    UNIQUE (kind, name)
);

-- `rubric` is empty for a behavior. `version_id` is null once a dimension leaves its rubric.
CREATE TABLE questions (
    id INTEGER PRIMARY KEY,
    rubric TEXT NOT NULL,
    name TEXT NOT NULL,
    version_id INTEGER REFERENCES question_versions,
    UNIQUE (rubric, name)
);

-- Versions that mean the same share `meaning_id`, the first one's id, and so share their labels.
CREATE TABLE question_versions (
    id INTEGER PRIMARY KEY,
    question_id INTEGER NOT NULL REFERENCES questions,
    meaning_id INTEGER NOT NULL REFERENCES question_versions,
    hash TEXT NOT NULL,
    wording TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at TEXT NOT NULL,
    UNIQUE (question_id, hash)
);

CREATE TABLE scorer_versions (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    profile TEXT NOT NULL,
    UNIQUE (name, fingerprint)
);

-- `dataset_id` and `is_current` (of the revision) repeat other tables, so that counting needs no join.
CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    revision_id INTEGER NOT NULL REFERENCES revisions,
    version_id INTEGER NOT NULL REFERENCES question_versions,
    scorer_id INTEGER NOT NULL REFERENCES scorer_versions,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    is_current INTEGER NOT NULL,
    model TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('ok', 'failed')),
    verdict TEXT,
    p_present REAL CHECK (p_present BETWEEN 0 AND 1),
    p_absent REAL CHECK (p_absent BETWEEN 0 AND 1),
    p_not_observable REAL CHECK (p_not_observable BETWEEN 0 AND 1),
    score REAL,
    confidence REAL CHECK (confidence BETWEEN 0 AND 1),
    failure_kind TEXT,
    failure TEXT,
    created_at TEXT NOT NULL,
    CHECK ((status = 'failed') = (failure IS NOT NULL)),
    CHECK (status = 'ok' OR coalesce(verdict, p_present, p_absent, p_not_observable, score) IS NULL),
    UNIQUE (revision_id, version_id, scorer_id)
);
CREATE INDEX current_results ON results (
    dataset_id, scorer_id, version_id, status, verdict, revision_id, p_present, score, confidence, is_current
) WHERE is_current = 1;

CREATE TABLE result_details (
    result_id INTEGER PRIMARY KEY REFERENCES results,
    findings TEXT NOT NULL,
    response TEXT NOT NULL,
    call_id INTEGER REFERENCES calls
);

-- Derived from results and the rubric as it stands, and rewritten when either changes.
CREATE TABLE grades (
    rubric TEXT NOT NULL,
    scorer_id INTEGER NOT NULL REFERENCES scorer_versions,
    revision_id INTEGER NOT NULL REFERENCES revisions,
    score REAL,
    band TEXT,
    passed INTEGER,
    metrics TEXT NOT NULL,
    PRIMARY KEY (rubric, scorer_id, revision_id)
) WITHOUT ROWID;

-- A run covers the traces up to `last_trace_id` whose shuffle is in (`cursor`, `last_shuffle`].
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    scorer_id INTEGER NOT NULL REFERENCES scorer_versions,
    version_ids TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('active', 'paused', 'stopped', 'done', 'cancelled')),
    message TEXT NOT NULL DEFAULT '',
    urgent INTEGER NOT NULL,
    cursor INTEGER NOT NULL,
    last_shuffle INTEGER NOT NULL,
    last_trace_id INTEGER NOT NULL,
    pairs INTEGER NOT NULL,
    answered INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    estimated_seconds REAL NOT NULL,
    work REAL NOT NULL DEFAULT 0,
    seconds REAL NOT NULL DEFAULT 0,
    budget REAL,
    spent REAL NOT NULL DEFAULT 0,
    markup REAL NOT NULL DEFAULT 1,  -- The latest call's cost over its estimate, if above 1.
    author TEXT NOT NULL,
    created_at TEXT NOT NULL
);

-- A request to a service, recorded before it is sent. `cost` is the estimate until the service says.
-- `released` is the user's leave to send again what may have been charged without giving an answer.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL,
    scorer TEXT NOT NULL,
    run_id INTEGER REFERENCES runs,
    process TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('sent', 'answered', 'unusable', 'declined', 'in_doubt')),
    released INTEGER NOT NULL DEFAULT 0,
    estimate REAL,
    cost REAL,
    status INTEGER,
    created_at TEXT NOT NULL,
    response TEXT
);
CREATE INDEX calls_by_digest ON calls (digest);

-- What a call asked, as hashes of scorer, trace and question, so that no regrouping can ask it twice.
CREATE TABLE call_pairs (
    pair TEXT NOT NULL,
    call_id INTEGER NOT NULL REFERENCES calls,
    failure TEXT,
    PRIMARY KEY (pair, call_id)
) WITHOUT ROWID;

-- What has been found out about a host, such as that it takes only noul for a model.
CREATE TABLE service_facts (fact TEXT PRIMARY KEY) WITHOUT ROWID;

-- One question about one revision. With no `reason` it was labelled directly and is not queued.
CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    revision_id INTEGER NOT NULL REFERENCES revisions,
    meaning_id INTEGER NOT NULL REFERENCES question_versions,
    ending TEXT NOT NULL,
    reason TEXT,
    priority REAL NOT NULL DEFAULT 0,
    reviews INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL DEFAULT 'open'
        CHECK (state IN ('open', 'disputed', 'done', 'kept_unknown', 'excluded', 'superseded')),
    UNIQUE (revision_id, meaning_id)
);
CREATE INDEX items_by_state ON items (dataset_id, meaning_id, state, reviews, reason, priority);

-- Derived by the triggers below, so that counting the queue takes no longer as it grows.
CREATE TABLE item_counts (
    dataset_id INTEGER NOT NULL,
    meaning_id INTEGER NOT NULL,
    reason TEXT NOT NULL,
    ending TEXT NOT NULL,
    state TEXT NOT NULL,
    reviews INTEGER NOT NULL,
    size INTEGER NOT NULL,
    PRIMARY KEY (dataset_id, meaning_id, reason, ending, state, reviews)
) WITHOUT ROWID;
CREATE TRIGGER count_new_item AFTER INSERT ON items WHEN new.reason IS NOT NULL BEGIN
    INSERT INTO item_counts
        VALUES (new.dataset_id, new.meaning_id, new.reason, new.ending, new.state, new.reviews, 1)
        ON CONFLICT DO UPDATE SET size = size + 1;
END;
CREATE TRIGGER count_changed_item AFTER UPDATE ON items BEGIN
    UPDATE item_counts SET size = size - 1
        WHERE (dataset_id, meaning_id, reason, ending, state, reviews)
            = (old.dataset_id, old.meaning_id, old.reason, old.ending, old.state, old.reviews);
    INSERT INTO item_counts
        SELECT new.dataset_id, new.meaning_id, new.reason, new.ending, new.state, new.reviews, 1
        WHERE new.reason IS NOT NULL
        ON CONFLICT DO UPDATE SET size = size + 1;
END;

-- Each reviewer's name as it was first spelled, so that Kim and kim cannot count as two people.
CREATE TABLE reviewers (folded TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE leases (
    item_id INTEGER NOT NULL REFERENCES items,
    reviewer TEXT NOT NULL,
    expires_at REAL NOT NULL,
    PRIMARY KEY (item_id, reviewer)
) WITHOUT ROWID;

CREATE TABLE skips (
    item_id INTEGER NOT NULL REFERENCES items,
    reviewer TEXT NOT NULL,
    PRIMARY KEY (item_id, reviewer)
) WITHOUT ROWID;

-- The reviewer has been shown the scorer's answer or others' labels, so later labels are not blind.
CREATE TABLE reveals (
    revision_id INTEGER NOT NULL REFERENCES revisions,
    meaning_id INTEGER NOT NULL REFERENCES question_versions,
    reviewer TEXT NOT NULL,
    PRIMARY KEY (revision_id, meaning_id, reviewer)
) WITHOUT ROWID;

CREATE TABLE labels (
    sequence INTEGER PRIMARY KEY,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    id TEXT NOT NULL,
    item_id INTEGER NOT NULL REFERENCES items,
    version_id INTEGER NOT NULL REFERENCES question_versions,
    time TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('label', 'adjudication', 'exclusion', 'undo')),
    verdict TEXT,
    note TEXT NOT NULL,
    marked_message INTEGER,
    draw TEXT NOT NULL,
    blind INTEGER NOT NULL,
    extra INTEGER NOT NULL,
    undoes TEXT,
    CHECK ((kind = 'undo') = (verdict IS NULL) AND (kind = 'undo') = (undoes IS NOT NULL)),
    UNIQUE (dataset_id, id)
);
CREATE INDEX labels_by_item ON labels (item_id, time);
CREATE INDEX labels_by_reviewer ON labels (dataset_id, reviewer, time);
CREATE TRIGGER labels_never_change BEFORE UPDATE ON labels
    BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;
CREATE TRIGGER labels_never_go BEFORE DELETE ON labels
    BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;

-- Derived: the labels that are neither undone nor corrected.
CREATE TABLE standing_labels (
    item_id INTEGER NOT NULL REFERENCES items,
    sequence INTEGER NOT NULL REFERENCES labels,
    PRIMARY KEY (item_id, sequence)
) WITHOUT ROWID;
