"""Saved behaviors, rubrics and scorers: defining them, their history, and where new ones come from."""
