"""Scorers, and the registry that turns a profile into one."""

import threading

from tracejury.domain.definitions import ScorerProfile
from tracejury.scorers.local.checkpoint import pin
from tracejury.scorers.local.scorer import LocalScorer
from tracejury.scorers.protocol import Request, Scorer

__all__ = ["Request", "Scorer", "Scorers", "pin"]

_KINDS = {"local": LocalScorer}


class Scorers:
    """Keeps one live scorer for each profile name, so that its model loads once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._live: dict[str, tuple[ScorerProfile, Scorer]] = {}

    def get(self, profile: ScorerProfile) -> Scorer:
        with self._lock:
            known = self._live.get(profile.name)
            if known is None or known[0] != profile:
                if known:
                    known[1].close()
                known = self._live[profile.name] = profile, _KINDS[profile.kind](profile)
            return known[1]

    def close(self) -> None:
        with self._lock:
            for _, scorer in self._live.values():
                scorer.close()
            self._live.clear()
