-- One row. The budget for calls covers those that came after the call `budget_after`.
CREATE TABLE scoring_api (
    settings TEXT NOT NULL,
    budget_after INTEGER NOT NULL
);
INSERT INTO scoring_api VALUES ('{}', 0);

CREATE INDEX calls_outside_runs ON calls (scorer, id, cost, run_id) WHERE run_id IS NULL;
