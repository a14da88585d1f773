"""Gets answers from scorers, in runs or for pasted text, and stores them."""
