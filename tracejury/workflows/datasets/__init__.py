"""Reads a dataset's traces back: lists, searches and exports."""
