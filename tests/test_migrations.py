"""A workspace written in format 1 opens whole. The fixtures are its file, and what it exported then."""

import gzip
import json

import pytest

from tests.support import FIXTURES, rows
from tracejury.workflows import catalog
from tracejury.workflows.datasets import browsing
from tracejury.workflows.insights import topics
from tracejury.workflows.review import labeling, queue
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import runs

THEN = json.loads(gzip.decompress((FIXTURES / "format_1.exports.json.gz").read_bytes()))


@pytest.fixture
def upgraded(folder, request):
    folder.mkdir()
    (folder / "tracejury.sqlite3").write_bytes(
        gzip.decompress((FIXTURES / "format_1.sqlite3.gz").read_bytes())
    )
    return request.getfixturevalue("context")


@pytest.mark.parametrize("what", ["traces", "results", "labels"])
@pytest.mark.parametrize("when", ["now", "history"])
def test_every_row_is_there(upgraded, what, when):
    def comparable(row):
        """The first local scorer's results have a name of their own, and labels cite the present one's."""
        ignored = ("scorer", "p_present", "p_absent", "p_not_observable", "score", "confidence") * (
            what == "labels"
        )
        fields = {name: row[name] for name in THEN[what][when][0] if name not in ignored}
        return json.dumps(fields, sort_keys=True).replace("local-0.1", "local")

    def is_kept(row):
        """The built-in rubric is reworded, so its results are history, and its grades follow from none."""
        return what != "results" or row["rubric"] != "rail" or (when == "history" and row["dimension"])

    now = rows(upgraded, what, history=when == "history")
    assert sorted(map(comparable, filter(is_kept, now))) == sorted(
        map(comparable, filter(is_kept, THEN[what][when]))
    )


def test_work_goes_on(upgraded):
    db = upgraded.database.connection
    assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    assert db.execute("PRAGMA foreign_key_check").fetchall() == []
    assert vars(queue.counts(upgraded, "d")) == THEN["queue"]
    assert browsing.count(upgraded, browsing.Filter("d", "cafe")) == 3
    assert topics.usual_scorer(upgraded, "d") == "local-0.1"
    assert runs.unfinished(upgraded) == []
    labelled = browsing.open_trace(upgraded, "d", "t0").labels
    assert [one.meaning_id in catalog.load(upgraded).by_meaning for one in labelled] == [True, True]
    labeling.label(upgraded, Subject("d", "t1", "fix"), "present")
    assert len(rows(upgraded, "labels")) == 4
