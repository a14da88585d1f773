"""Which way is good, for a rate or a mean."""

from typing import Annotated, Literal

from tracejury.domain.fields import name_words
from tracejury.domain.input_models import Keyword

HIGHER, LOWER, NEITHER = "higher", "lower", "neither"
Direction = Annotated[Literal["higher", "lower"], Keyword]

_GOOD_WORDS = frozenset({
    "accuracy", "accurate", "correct", "correctness", "csat", "f1", "helpful", "nps", "pass", "passed",
    "precision", "rating", "recall", "resolved", "reward", "satisfaction", "satisfied", "solved", "stars",
    "succeeded", "success", "successful",
})  # fmt: skip
_BAD_WORDS = frozenset({
    "cost", "crashed", "duration", "error", "errors", "fail", "failed", "failure", "failures", "incorrect",
    "latency", "repeats", "retries", "timeout", "tokens",
})  # fmt: skip
_TURNING_WORDS = frozenset({"no", "non", "not", "per", "saved", "savings", "without"})


def of_field(field: str) -> str:
    """From its name, or empty. A bare “score” may be a toxicity's, so it says nothing."""
    words = set(name_words(field))
    is_good, is_bad = not words.isdisjoint(_GOOD_WORDS), not words.isdisjoint(_BAD_WORDS)
    if is_good == is_bad or not words.isdisjoint(_TURNING_WORDS):
        return ""
    return HIGHER if is_good else LOWER
