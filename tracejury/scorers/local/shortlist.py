"""Narrows a long list of options to those worth a pass of the model."""

from collections.abc import Sequence

from tracejury.domain.errors import ScorerUnavailableError
from tracejury.scorers.local import languages

SHORTLIST = 12
_OPTION_CHARACTERS, _PART_CHARACTERS, _MOST_PARTS = 160, 800, 8


def shortlist(text: str, options: Sequence[str]) -> list[int]:
    """The positions of the options nearest in meaning to some part of the text.

    All of them are kept where the embedding model, which knows only English, cannot be relied on.
    """
    everything = list(range(len(options)))
    parts = [text[at : at + _PART_CHARACTERS] for at in range(0, len(text), _PART_CHARACTERS)]
    if len(options) <= SHORTLIST or not parts:
        return everything
    if {languages.language_of(parts), languages.language_of([". ".join(options)])} != {languages.ENGLISH}:
        return everything
    from tracejury.scorers.local.embedding import embed

    spread = parts[:: len(parts) // _MOST_PARTS + 1]
    try:
        nearness = (embed([one[:_OPTION_CHARACTERS] for one in options]) @ embed([*spread, parts[-1]]).T).max(
            axis=1
        )
    except ScorerUnavailableError:
        return everything
    return sorted(sorted(everything, key=lambda position: -nearness[position])[:SHORTLIST])
