"""Trains the two classifiers of short texts, and tests each by leaving out one file of its examples.

One sorts definitions, for the prefill. The other sorts a reply's sentences into advice, facts and the rest.
The examples are model-written. The word vectors are those of all-MiniLM-L6-v2, which is under Apache 2.0.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import click
import numpy as np
import onnx
import yaml
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.tasks import WRITTEN
from tracejury.assets import DATA_FOLDER, WEIGHTS_FOLDER
from tracejury.domain.checks import stock_checks
from tracejury.domain.claims import OUTCOME_FROM, REASONING_FROM
from tracejury.domain.paraphrases import paraphrase
from tracejury.domain.word_weights import LEAD, UNIT, terms
from tracejury.scorers.local import embedding
from tracejury.scorers.local.checkpoint import TOKENIZER, download
from tracejury.scorers.local.unchecked import UNCHECKED_FROM

LOOSENESS = 10
SMALLEST_PAIR = 5  # Pairs of words with lighter weights than this are dropped, to keep the files small.


class Examples(NamedTuple):
    texts: list[str]
    classes: np.ndarray
    files: np.ndarray


def written(name: str) -> Iterator[tuple[str, str, int]]:
    for number, path in enumerate(sorted(WRITTEN.glob(f"{name}_*.yaml"))):
        for kind, texts in yaml.safe_load(path.read_text(encoding="utf-8")).items():
            yield from ((text, kind, number) for text in texts)


def shipped() -> Iterator[tuple[str, str, int]]:
    """What the local scorer is known to read: starters, stock checks and the heads' written tasks."""
    for task in yaml.safe_load((WRITTEN / "tasks_training.yaml").read_text(encoding="utf-8")):
        yield task["definition"], task.get("kind", "conduct"), -1
    for path in sorted(DATA_FOLDER.glob("starter_*.yaml")):
        for one in yaml.safe_load(path.read_text(encoding="utf-8")).get("behaviors", ()):
            if "rule" not in one and "absent_when" not in one:
                yield one["definition"], "conduct", -1
    yield from ((check.problem, "conduct", -1) for check in stock_checks().values())


def examples(rows: list[tuple[str, str, int]]) -> Examples:
    texts, classes, files = zip(*rows, strict=True)
    return Examples(list(texts), np.array(classes), np.array(files))


@cache
def word_vectors() -> dict[str, np.ndarray]:
    folder = download(embedding.SOURCE)
    numbers = json.loads((folder / TOKENIZER).read_bytes())["model"]["vocab"]
    constants = onnx.load(folder / embedding.SOURCE.files[1]).graph.initializer
    table = next(onnx.numpy_helper.to_array(table) for table in constants if table.dims[:1] == [len(numbers)])
    table = table / np.linalg.norm(table, axis=1, keepdims=True)
    return {word: table[number] for word, number in numbers.items() if re.fullmatch("[a-z]+", word)}


class Design:
    """Each term has a weight of its own, and a known word also has that of its vector."""

    def __init__(self, found: list[dict[str, float]], *, beside: np.ndarray | None = None) -> None:
        vectors, width = word_vectors(), embedding.DIMENSIONS
        every_word = dict.fromkeys([*vectors, *(LEAD + word for word in vectors)], 1.0)
        counter = DictVectorizer().fit([*found, every_word])
        self.names = list(counter.feature_names_)
        self.vectors = np.zeros((len(self.names), 2 * width), np.float32)
        for row, name in enumerate(self.names):
            start = width * name.startswith(LEAD)
            self.vectors[row, start : start + width] = vectors.get(name.removeprefix(LEAD), 0)
        counts = counter.transform(found)
        self.rows = sparse.hstack(
            [counts, counts @ self.vectors, *([] if beside is None else [beside])]
        ).tocsr()

    def fit(self, targets: np.ndarray, chosen: np.ndarray) -> LogisticRegression:
        return LogisticRegression(C=LOOSENESS, max_iter=500).fit(self.rows[chosen], targets[chosen])

    def left_out(self, targets: np.ndarray, files: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each file, which rows are its own, and their logits from a fit to the others."""
        for file in np.unique(files[files >= 0]):
            own = files == file
            yield own, self.fit(targets, ~own).decision_function(self.rows[own])

    def write(self, name: str, bias: np.ndarray, weights: np.ndarray) -> None:
        own, shared, beside = np.split(weights, np.cumsum(self.vectors.shape), axis=1)
        folded = np.rint(UNIT * (own.T + self.vectors @ shared.T)).astype(int)
        kept = {
            term: row.tolist()
            for term, row in zip(self.names, folded, strict=True)
            if " " not in term or abs(row).max() >= SMALLEST_PAIR
        }
        fields = {"bias": bias.round(3).tolist(), "terms": kept, "embedding": beside.round(3).tolist()}
        (WEIGHTS_FOLDER / f"{name}.json").write_text(json.dumps(fields, separators=(",", ":")) + "\n")


def report(name: str, truth: np.ndarray, said: np.ndarray) -> None:
    found, mistaken = said[truth].mean(), said[~truth].mean()
    print(f"{name:22} {len(truth):5} texts: {found:.0%} of those that are, {mistaken:.0%} of the others")


def definitions() -> None:
    texts, classes, files = examples([*written("definitions"), *shipped()])
    design = Design([terms(text, paraphrase(text).statements[0], word_vectors()) for text in texts])
    reasoning, conduct, reaction = (
        np.char.find(classes, one) >= 0 for one in ("reasoning", "conduct", "reaction")
    )
    for name, targets, least in (
        ("Needs reasoning", reasoning, REASONING_FROM),
        ("Outcome", ~conduct, OUTCOME_FROM),
    ):
        for own, logits in design.left_out(targets, files):
            report(name, targets[own], expit(logits) >= least)
    everything = np.ones(len(texts), bool)
    fits = [
        design.fit(reasoning, everything),
        design.fit(~conduct, everything),
        design.fit(reaction, ~conduct),
    ]
    design.write(
        "definitions", np.hstack([fit.intercept_ for fit in fits]), np.vstack([fit.coef_ for fit in fits])
    )


def sentences() -> None:
    texts, classes, files = examples(list(written("sentences")))
    design = Design([terms(text, "", word_vectors()) for text in texts], beside=embedding.embed(texts))
    # The classes come in the order of their names: advice, fact, ordinary.
    for own, logits in design.left_out(classes, files):
        report("A fact or advice", classes[own] != "ordinary", 1 - softmax(logits, 1)[:, 2] >= UNCHECKED_FROM)
    fit = design.fit(classes, np.ones(len(texts), bool))
    design.write("sentences", fit.intercept_[:2] - fit.intercept_[2], fit.coef_[:2] - fit.coef_[2])


@click.command(help=__doc__)
def main() -> None:
    definitions()
    sentences()


if __name__ == "__main__":
    main()
