"""Brings traces, labels and results into a dataset: from files, from frames and as live spans."""
