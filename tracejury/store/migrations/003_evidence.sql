-- The passages that drove a result, as a JSON list. See Evidence in domain/results.py.
ALTER TABLE result_details ADD COLUMN evidence TEXT NOT NULL DEFAULT '[]';
