"""Questions belong to the datasets that use them, and can be narrowed to some."""

import io
from contextlib import closing
from dataclasses import replace

import pytest

from tests import filling
from tests.routes import client_of
from tests.support import UNOBSERVED, add, chat, define, jsonl, plant, source
from tracejury.domain.errors import NotAllowedError, TraceJuryError
from tracejury.domain.narrowing import is_for
from tracejury.domain.questions import QuestionKey, Ref
from tracejury.domain.users import User
from tracejury.insights import Insights
from tracejury.workbench import Workbench
from tracejury.workflows import catalog
from tracejury.workflows.datasets import browsing, deleting
from tracejury.workflows.definitions import belonging, defining, library
from tracejury.workflows.imports import label_import, sample
from tracejury.workflows.insights import metrics, overview, reporting
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.review import auditing, labeling, queue, team
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import executor, planning, runs, watching

SEAT = {"id": "seat", "definition": "A seat is named.", "rule": {"text_matches": "seat"}}
REFUND = {"id": "refund", "definition": "A refund is named.", "rule": {"text_matches": "refund"}}
FIX = {"id": "fix", "definition": "The customer accepts the fix."}


@pytest.fixture(autouse=True)
def datasets(context):
    for name in ("airline-1", "support", "airline-2"):
        add(context, *(chat(f"t{n}", "My seat, or a refund?", "Yes.") for n in range(3)), dataset=name)
    define(context, behaviors=[SEAT, REFUND])


def score(context, dataset, *names):
    return executor.finish(context, runs.start(context, planning.plan(context, dataset, names)))


def own(context, dataset):
    return list(belonging.own(context, dataset).singles)


def planned(context, dataset):
    by_version = catalog.load(context).by_version
    version_ids = planning.plan(context, dataset).workload.version_ids
    return [by_version[version_id].question.key.id for version_id in version_ids]


def offered(context, dataset):
    offers = belonging.offers(context, dataset)
    return {offer.dataset: [definition.id for definition in offer.definitions] for offer in offers}


def reported(context, dataset):
    return [found.metric.name for found in reporting.all_rates(context, dataset)]


def test_pages_put_forward_what_a_dataset_uses_and_commands_go_on_as_before(context):
    assert own(context, "support") == ["seat", "refund"]
    score(context, "airline-1", "seat")
    assert own(context, "airline-1") == ["seat", "refund"]
    assert own(context, "support") == ["refund"]
    assert [found.metric.name for found in overview.summarise(context, "support").untouched] == ["refund"]
    assert offered(context, "airline-2") == {"airline-1": ["seat"]}
    assert list(belonging.own_first(context, "support").singles) == ["refund", "seat"]
    assert planned(context, "support") == reported(context, "support") == ["seat", "refund"]
    score(context, "support", "refund")
    assert "Seat" not in Insights(context).report_html("support")
    score(context, "airline-2", "seat")
    assert offered(context, "support") == {"airline-2": ["seat"]}


def test_results_and_labels_make_a_question_a_datasets_own(context):
    define(context, behaviors=[FIX])
    plant(context, "fix", {"t0": UNOBSERVED}, dataset="airline-1")
    define(context, behaviors=[FIX | {"definition": "The customer is content."}])
    assert ["fix" in own(context, name) for name in ("airline-1", "support")] == [True, False]
    version = catalog.load(context).versions[QuestionKey("fix")].hash
    labeling.label(context, Subject("support", "t1", "fix", version=version), "present")
    assert "fix" in own(context, "support")


def test_the_samples_questions_are_not_put_forward_for_a_first_import(context):
    sample.load_sample(context)
    starters = [starter.id for starter in defining.starter_behaviors()]
    assert own(context, "support") == ["seat", "refund"]
    assert offered(context, "support") == {"Sample": list(sample.SAMPLE_BEHAVIORS)}
    assert [starter.id for starter in library.starters_to_offer(context)] == starters
    deleting.delete(context, "Sample")
    assert own(context, "support") == ["seat", "refund"]
    assert offered(context, "support") == {"": list(sample.SAMPLE_BEHAVIORS)}


def test_a_narrowed_question_is_scored_elsewhere_only_by_name(context):
    score(context, "support")
    before = catalog.load(context).versions
    Workbench(context).narrow("seat", ["airline-*"])
    assert catalog.load(context).versions == before
    assert planned(context, "airline-2") == ["seat", "refund"]
    assert planned(context, "support") == reported(context, "support") == ["refund"]
    assert own(context, "support") == ["refund"]
    assert offered(context, "support") == {"airline-2": ["seat"]}

    watching.set_watch(context, "support")
    add(context, chat("new", "A seat."), dataset="support")
    watching.score_new(context)
    (run,) = runs.unfinished(context)
    assert [saved.question.key.id for saved in runs.questions_of(context, run)] == ["refund"]

    assert score(context, "support", "seat").answered == 1
    assert reported(context, "support") == own(context, "support") == ["seat", "refund"]
    assert planned(context, "support") == ["refund"]


def test_the_queue_leaves_out_what_is_narrowed_to_other_datasets(context):
    define(context, behaviors=[FIX])
    plant(context, "fix", {f"t{n}": UNOBSERVED for n in range(3)}, dataset="support")
    auditing.start(context, metrics.find(context, "support", "fix"), 2)
    waiting = queue.counts(context, "support").waiting
    Workbench(context).narrow("fix", ["airline-1"])
    assert queue.counts(context, "support").waiting == team.status(context, "support").total.waiting == 0
    assert not queue.claim(context, "support") and not auditing.any_open(context, "support")
    assert queue.counts(context, "support", QuestionKey("fix")).waiting == waiting > 0
    assert queue.claim(context, "support", QuestionKey("fix"))
    queue.send(context, browsing.Filter("support"), QuestionKey("fix"))
    assert queue.claim(context, "support")


def test_imported_labels_bring_a_narrowed_question_into_view(context):
    Workbench(context).narrow("seat", ["airline-1"])
    row = {"trace_id": "t0", "behavior": "seat", "label": "present"}
    label_import.import_labels(context, "support", source(jsonl(row)))
    assert "seat" in reported(context, "support")


def test_narrowing_survives_export_renaming_history_and_deletion(context, tmp_path):
    bench = Workbench(context)
    bench.narrow("seat", [" airline-1 ", "airline-1"])
    assert bench.history("seat")["saves"][-1]["differences"][0]["after"] == "airline-1"
    define(context, behaviors=[SEAT | {"rule": {"text_matches": "aisle"}, "datasets": "airline-1"}])
    bench.restore("seat", 1)
    bench.rename("seat", "place")
    deleting.delete(context, "airline-1")
    assert planned(context, "support") == planned(context, "airline-2") == ["refund"]
    with closing(open_workspace(tmp_path / "other", User("lead"))) as other:
        defining.load_file(other, defining.read_definitions(io.BytesIO(bench.export().encode())))
        assert catalog.load(other).definition("place").datasets == ("airline-1",)
    bench.narrow("place", [])
    assert planned(context, "support") == ["place", "refund"]


def test_loading_an_azure_document_again_does_not_widen_its_rubric(context):
    dimensions = [{"id": "tone", "description": "It is polite."}]
    define(context, rubrics=[{"id": "care", "style": "azure", "dimensions": dimensions}])
    document = defining.as_azure(catalog.load(context).rubric("care"))
    (change,) = defining.load_file(context, defining.parse_definitions(document))
    Workbench(context).narrow(f"{change.id}/", ["support"])
    defining.load_file(context, defining.parse_definitions(document))
    assert catalog.load(context).rubric(change.id).datasets == ("support",)


def test_an_upgraded_workspace_shows_every_question_where_it_did(tmp_path):
    filling.unpack(11, tmp_path / "old")
    with closing(open_workspace(tmp_path / "old", User("lead"))) as old:
        for dataset in old.datasets():
            assert belonging.own(old, dataset.name).active == catalog.load(old).active


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [("run-*", "run-7", True), ("run", "run-7", False), ("a[1]?", "a[1]?", True), ("a[1]?", "a1x", False)],
)
def test_only_a_star_is_special(pattern, name, expected):
    assert is_for([pattern], name) == expected


def test_narrowing_by_command_and_over_http(context, cli):
    assert cli("definitions", "narrow", "seat", "airline-*", "suport")["unmatched"] == ["suport"]
    client = client_of(context)
    assert client.get("/api/v1/definitions").json()["behaviors"][0]["datasets"] == ["airline-*", "suport"]
    assert client.put("/api/v1/definitions/seat/datasets", json={"datasets": []}).json()["datasets"] == []
    with pytest.raises(TraceJuryError, match="printable"):
        Workbench(context).narrow("seat", [" "])
    reviewer = replace(context, user=User("ann", "reviewer"))
    with pytest.raises(NotAllowedError):
        Workbench(reviewer).narrow("seat", ["support"])
    with pytest.raises(NotAllowedError):
        belonging.ask(reviewer, "support", [Ref("behavior", "seat")])
