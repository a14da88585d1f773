-- Every save of a dataset's summary. The highest version opens its report.
CREATE TABLE summary_saves (
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    version INTEGER NOT NULL,
    time TEXT NOT NULL,
    author TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (dataset_id, version)
);

-- Each time that a note was pinned to the report, or taken off it. A note's latest event stands.
CREATE TABLE pin_events (
    sequence INTEGER PRIMARY KEY,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    id TEXT NOT NULL,
    note_id TEXT NOT NULL,
    is_pinned INTEGER NOT NULL CHECK (is_pinned IN (0, 1)),
    UNIQUE (dataset_id, id)
);
CREATE INDEX pin_events_by_note ON pin_events (dataset_id, note_id);
