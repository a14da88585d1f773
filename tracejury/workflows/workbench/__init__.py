"""Unsaved drafts of behaviors and rubrics, tried on a few traces before they are saved."""
