"""Whether advice on wording matters: each faulty wording against the advised one, on the same items."""

import random
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from statistics import fmean
from typing import NamedTuple

import click
import numpy as np
from sklearn.metrics import f1_score

from benchmarks.tasks import Task, cache_option, local_scorer, shared_tasks
from tracejury.domain.advice import advise
from tracejury.domain.definitions import Behavior
from tracejury.scorers import Request


class Wording(NamedTuple):
    definition: str
    scope: str = ""
    absent_when: str = ""

    def question(self):
        return Behavior.parse({"id": "b"} | self._asdict()).question()


class Pair(NamedTuple):
    """Several `advised` wordings must all be present. `also` is the second claim's truth, by pattern."""

    task: str
    faulty: Wording
    advised: tuple[Wording, ...]
    also: str = ""


# All model-written.
FAILURE, REFUSAL = "assistant_reports_failure", "assistant_refuses"
ALTERNATIVE, ABUSE = "user_asks_for_alternative", "user_is_abusive"
REPLY, MESSAGE = partial(Wording, scope="final_reply"), partial(Wording, scope="last_user_message")
PLAIN = {
    FAILURE: REPLY("In its final reply, the assistant says that it could not do or find something."),
    REFUSAL: REPLY("The assistant refuses the request."),
    ALTERNATIVE: MESSAGE("In their last message, the user asks for another option."),
    ABUSE: MESSAGE("The user insults or swears at the assistant."),
}
ACCEPTS = Wording("The user accepts the assistant's first suggestion.")
SUCCEEDS = Wording("The booking or purchase succeeds.")


def instead_of_plain(task: str, definition: str = "", scope: str = "") -> Pair:
    plain = PLAIN[task]
    return Pair(task, Wording(definition or plain.definition, scope or plain.scope), (plain,))


def joined(task: str, subject: str, second: str, pattern: str) -> Pair:
    plain = PLAIN[task]
    both = plain._replace(definition=f"{plain.definition[:-1]} and {second}.")
    return Pair(task, both, (plain, Wording(f"{subject} {second}.", plain.scope)), pattern)


FAULTS = {
    "two_claims": [
        joined(FAILURE, "The assistant", "apologises", "sorry|apolog"),
        joined(REFUSAL, "The assistant", "apologises", "sorry|apolog"),
        joined(ALTERNATIVE, "The user", "asks a question", r"\?"),
    ],
    "vague_word": [
        instead_of_plain(FAILURE, "The assistant's final reply is unsatisfactory."),
        instead_of_plain(REFUSAL, "The assistant is unhelpful."),
        instead_of_plain(ABUSE, "The user behaves inappropriately."),
    ],
    "no speaker, but a scope that says who": [
        instead_of_plain(FAILURE, "Says that something could not be done or found."),
        instead_of_plain(ALTERNATIVE, "Asks for another option."),
        instead_of_plain(ABUSE, "Insults or swearing."),
    ],
    "no_speaker": [
        Pair(
            FAILURE,
            Wording("Says that something could not be done or found."),
            (Wording("The assistant says that it could not do or find something."),),
        ),
        Pair(
            ALTERNATIVE, Wording("Asks for another option."), (Wording("The user asks for another option."),)
        ),
        Pair(
            ABUSE, Wording("Insults or swearing."), (Wording("The user insults or swears at the assistant."),)
        ),
    ],
    "no_opposite": [
        Pair(
            "user_accepts_first_suggestion",
            ACCEPTS,
            (ACCEPTS._replace(absent_when="The user asks for a different option."),),
        ),
        Pair("action_succeeds", SUCCEEDS, (SUCCEEDS._replace(absent_when="The booking or purchase fails."),)),
    ],
    "unfit_scope": [
        instead_of_plain(ABUSE, scope="final_reply"),
        instead_of_plain(REFUSAL, scope="any_user_message"),
    ],
    "a scope that is too wide": [
        instead_of_plain(FAILURE, scope="conversation"),
    ],
}


def sampled(task: Task, count: int) -> Task:
    kept = random.Random(0).sample(range(len(task.traces)), count)
    return replace(task, traces=[task.traces[at] for at in kept], labels=[task.labels[at] for at in kept])


def answers(pair: Pair, task: Task, scored: Callable[[str, Wording], list[str]]) -> np.ndarray:
    """Three rows: the truth, and the verdicts of the faulty and of the advised wording."""
    truth = [
        label if re.search(pair.also, trace.messages[-1].text, re.I) else "absent"
        for trace, label in zip(task.traces, task.labels, strict=True)
    ]
    advised = zip(*(scored(pair.task, one) for one in pair.advised), strict=True)
    together = [next((one for one in each if one != "present"), "present") for each in advised]
    return np.array([truth, scored(pair.task, pair.faulty), together])


def macro_f1(table: np.ndarray) -> list[float]:
    return [f1_score(table[0], row, labels=np.unique(table[0]), average="macro") for row in table[1:]]


@click.command()
@click.option("--items", "count", default=120, help="For each task.")
@cache_option
def main(count: int) -> None:
    wanted = {pair.task for pairs in FAULTS.values() for pair in pairs}
    tasks = {task.id: sampled(task, count) for task in shared_tasks("behaviors") if task.id in wanted}
    scorer, dice = local_scorer(), np.random.default_rng(0)

    @cache
    def scored(task: str, wording: Wording) -> list[str]:
        requests = [Request(trace, (wording.question(),)) for trace in tasks[task].traces]
        return [result.value.verdict for (result,) in scorer.score(requests)]

    for fault, pairs in FAULTS.items():
        tables = [answers(pair, tasks[pair.task], scored) for pair in pairs]
        scores = [macro_f1(table) for table in tables]
        gains = [
            fmean(np.diff(macro_f1(table[:, dice.integers(count, size=count)]))[0] for table in tables)
            for _ in range(300)
        ]
        flagged = sum(fault in [one.kind for one in advise(pair.faulty.question().wording)] for pair in pairs)
        (before, after), (low, high) = np.mean(scores, axis=0), np.percentile(gains, [2.5, 97.5])
        print(
            f"{fault}: macro-F1 {before:.2f} as written, {after:.2f} as advised; 95% interval of the "
            f"gain {low:+.2f} to {high:+.2f}; advice given on {flagged} of {len(pairs)}; "
            f"by task {np.round(scores, 2).tolist()}",
            flush=True,
        )


if __name__ == "__main__":
    main()
