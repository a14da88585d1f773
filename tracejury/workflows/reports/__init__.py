"""The report that is sent on: what its author adds, what it finds, and what it quotes."""
