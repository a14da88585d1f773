CREATE TABLE field_directions (
    name TEXT PRIMARY KEY,
    good TEXT NOT NULL CHECK (good IN ('higher', 'lower', 'neither'))
) WITHOUT ROWID;
