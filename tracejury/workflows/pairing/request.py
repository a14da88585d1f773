"""Which two runs to compare, and how to pair them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pairing:
    """`by` is a field, "id" or "(opening)", and is suggested from the data if it is empty.

    `where` narrows both runs, unless the baseline has a filter of its own. With one, the two runs can be
    parts of the same dataset.
    """

    dataset: str
    baseline: str
    by: str = ""
    where: str = ""
    baseline_where: str = ""
    scorer: str | None = None

    @property
    def filter_before(self) -> str:
        return self.baseline_where or self.where

    @property
    def link(self) -> dict[str, str]:
        """The parameters of the Compare page."""
        link = {
            "dataset": self.dataset,
            "scorer": self.scorer,
            "baseline": self.baseline,
            "pair_by": self.by,
            "where": self.where,
            "baseline_where": self.baseline_where,
        }
        return {name: value for name, value in link.items() if value}
