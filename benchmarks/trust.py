"""What the sentence on trust says of made-up scorers, whose true recall and precision are known."""

from collections import Counter

import click
import numpy as np

from tests.simulation import reshuffled, simulate, strata_of
from tracejury.domain.question_types.presence import PresenceWording, presence_answer
from tracejury.workflows.insights import trust
from tracejury.workflows.insights.quality import Labelled, LabelledAnswer

TRACES = 5000
STATES = ("trust", "care", "distrust", "unknown")
WORDING = PresenceWording(text="It is brief.", scope="conversation")


def states(rate: float, accuracy: float, labels: int, rounds: int) -> Counter[str]:
    """`accuracy` is both its recall and its precision. It is as sure of its mistakes as of the rest."""
    random, cases = np.random.default_rng(0), round(rate * TRACES)
    missed, places = round(cases * (1 - accuracy)), np.arange(TRACES)
    truth, flagged = places < cases, (missed <= places) & (places < cases + missed)
    chances = np.where(flagged, random.uniform(0.6, 1, TRACES), random.uniform(0, 0.2, TRACES))
    strata = strata_of(chances)
    orders = reshuffled(strata, rounds, labels)
    drawn = simulate([len(members) for members in strata], orders, truth, [labels])[labels].labels
    found = Counter[str]()
    for audit, counts in enumerate(drawn.astype(int)):
        answered = []
        for stratum, count in enumerate(counts):
            for trace in orders[stratum][audit, :count]:
                answer = presence_answer(chances[trace], 1 - chances[trace], 0)
                label = "present" if truth[trace] else "absent"
                answered.append(LabelledAnswer(trace, label, stratum, answer, answer, False))
        weights = {stratum: len(strata[stratum]) / count for stratum, count in enumerate(counts)}
        seen = Labelled(WORDING, answered, weights, True, 0)
        found[trust.of(seen, seen.measures([case.shown for case in answered])).state] += 1
    return found


@click.command(help=__doc__)
@click.option("--rounds", default=100)
def main(rounds: int) -> None:
    print(f"| Rate | Recall and precision | Labels | {' | '.join(STATES)} |\n|{'--:|' * 7}")
    for rate in (0.02, 0.2):
        for accuracy, labels in ((0.4, 100), (0.69, 100), (0.95, 100), (0.95, 400)):
            found = states(rate, accuracy, labels, rounds)
            shares = " | ".join(f"{found[state] / rounds:.0%}" for state in STATES)
            print(f"| {rate:.0%} | {accuracy:.0%} | {labels} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
