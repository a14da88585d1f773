"""Readers and writers of files. They know nothing of the workspace."""
