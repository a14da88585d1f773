"""The schema and all SQL. Functions take a connection; callers choose the transaction."""
