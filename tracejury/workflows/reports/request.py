"""What a report is to be of."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """Without `examples`, the report has no text from any trace or note.

    `fields` are those to give the means of. `failure` is a filter for the traces that ended badly. Where
    either is None, it is found from the data.
    """

    dataset: str
    scorer: str | None = None
    where: str = ""
    examples: bool = True
    fields: Sequence[str] | None = None
    task_field: str | None = None
    baseline: str = ""
    pair_by: str = ""
    baseline_where: str = ""
    failure: str | None = None
