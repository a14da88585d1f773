from typing import NamedTuple

from tracejury.domain.questions import Wording
from tracejury.domain.scopes import Scope


class Advice(NamedTuple):
    kind: str
    title: str
    remedy: str
    scope: Scope | None = None


def advise(wording: Wording) -> list[Advice]:
    return []
