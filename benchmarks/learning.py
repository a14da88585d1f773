"""What the scorer gains from labels that the real queue asks for, measured on the items left unlabelled."""

import tempfile
from contextlib import closing
from pathlib import Path

import click
import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import f1_score

from benchmarks import tasks
from tests import simulation
from tests.support import add, chat, plant, rows
from tracejury.domain.definitions import Behavior, Definitions
from tracejury.workflows.definitions import defining
from tracejury.workflows.insights import topics
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.review import auditing

CHECKPOINTS, SEEDS = (0, 20, 40), 5


def curve(definition, results, verdicts, measure, seed):
    """The measure at each checkpoint, and the labels that the queue asked for. With no seed, no audit."""
    (question,) = definition.questions()
    column, found, labelled = "score" if question.key.rubric else "p_present", [], []
    with tempfile.TemporaryDirectory() as folder, closing(open_workspace(folder)) as context:
        add(context, *(chat(f"t{n}", f"Question {n}.") for n in range(len(results))))
        defining.define(context, Definitions.of(definition))
        plant(context, str(question.key), {f"t{n}": result for n, result in enumerate(results)})
        if seed is not None:
            auditing.start(context, topics.of_question(context, "d", question.key), seed=seed)
        for size in CHECKPOINTS:
            labelled += simulation.work(
                context, verdicts, size - len(labelled), None, question=str(question.key)
            )
            answers = [row for row in rows(context, "results") if row["behavior"] or row["dimension"]]
            shown = np.array(
                [row[f"learned_{column}" if row["learned_verdict"] else column] for row in answers], float
            )
            unseen = np.setdiff1d(range(len(results)), labelled)
            found.append(measure(shown[unseen], unseen))
    return [*found, len(labelled)]


def table(title, cases):
    heads = "".join(f"{size:>7}" for size in (*CHECKPOINTS, "given"))
    print(
        f"{title:34}{'with an audit mixed in':>28}{'uncertain items alone':>28}\n{'labels':34}{heads}{heads}"
    )
    lines = {}
    for name, case in cases.items():
        lines[name] = [*np.mean([curve(*case, seed) for seed in range(SEEDS)], axis=0), *curve(*case, None)]
    for name, line in (lines | {"mean": np.mean(list(lines.values()), axis=0)}).items():
        print(f"{name:34}" + "".join(f"{one:7.0f}" if one > 1 else f"{one:7.3f}" for one in line), flush=True)


def behavior_case(scorer, task):
    truth = np.array(task.labels) == "present"

    def macro_f1(shown, unseen):
        return f1_score(truth[unseen], shown >= 0.5, average="macro")

    return Behavior(id="b", definition=task.definition), task.score(scorer), task.labels, macro_f1


def rubric_case(scorer, task, rubric):
    """People's mean scores are rounded to a level, as one reviewer would give it."""
    (question,), means = rubric.questions(), np.array(task.labels)
    results = tasks.score_each(scorer, question, task.traces)

    def spearman(shown, unseen):
        return spearmanr(shown, means[unseen], nan_policy="omit").statistic

    return rubric, results, [str(int(one + 0.5)) for one in means], spearman


@click.command(help=__doc__)
@tasks.cache_option
def main() -> None:
    with Path(__file__).with_name("rubric_checks.yaml").open("rb") as file:
        rubrics = {rubric.id: rubric for rubric in defining.read_definitions(file).rubrics}
    with closing(tasks.local_scorer()) as scorer:
        short = [task for task in tasks.shared_tasks("behaviors") if not tasks.is_long(task)]
        behaviors = {task.id: behavior_case(scorer, task) for task in short}
        rated = {
            task.id: rubric_case(scorer, task, rubrics[task.id]) for task in tasks.shared_tasks("rubric")
        }
    table("Macro-F1", behaviors)
    table("Spearman", rated)


if __name__ == "__main__":
    main()
