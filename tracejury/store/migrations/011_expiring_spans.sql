-- When a batch was built into its trace. A week later its body is emptied, and this is null again.
-- The row stays, to tell that the trace can no longer be rebuilt whole.
ALTER TABLE span_batches ADD COLUMN joined_at REAL;
UPDATE span_batches SET joined_at = strftime('%s') WHERE due_at IS NULL;
CREATE INDEX kept_span_batches ON span_batches (joined_at) WHERE joined_at NOT NULL;
