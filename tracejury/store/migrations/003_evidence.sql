-- The passages that drove a result, as a JSON list. See Evidence in domain/results.py.
ALTER TABLE result_details ADD COLUMN evidence TEXT NOT NULL DEFAULT '[]';

-- The address of the Dask scheduler that a run is spread over, if it is.
ALTER TABLE runs ADD COLUMN cluster TEXT NOT NULL DEFAULT '';
