"""Errors whose messages are written for users: each names a cause and a remedy."""

from pydantic import ValidationError


class TraceJuryError(Exception):
    """The request was refused."""


class ScorerUnavailableError(TraceJuryError):
    """The scorer can answer nothing at present, so a run should stop and not fail pair by pair."""


def explain(error: ValidationError) -> str:
    """Put pydantic's first few complaints in one line, counting list items from 1."""
    complaints = []
    for item in error.errors(include_input=False, include_url=False)[:5]:
        place = " > ".join(f"item {part + 1}" if isinstance(part, int) else part for part in item["loc"])
        message = {
            "missing": "is required",
            "extra_forbidden": "is not a known field; check its spelling or remove it",
        }.get(item["type"], item["msg"].removeprefix("Value error, "))
        complaints.append(f"{place}: {message}" if place else message)
    return "; ".join(complaints).rstrip(".") + "."
