"""What a report says, in what order, and what it quotes."""

import html
import re
from dataclasses import replace

import pytest

from tests.support import CLEAR, UNOBSERVED, add, chat, define, plant, plant_topics, run
from tracejury.domain.errors import NewerSaveError, NotAllowedError, TraceJuryError
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.question_types.scale import rating
from tracejury.domain.results import Evidence, Result
from tracejury.domain.users import User
from tracejury.insights import Insights
from tracejury.workflows.exploring import notes
from tracejury.workflows.reports import pins, summary
from tracejury.workflows.review import labeling, queue
from tracejury.workflows.review.subjects import Subject

ABSENT = presence_answer(0.02, 0.98, 0)
RUDE = {"id": "rude", "name": "Rude", "definition": "Someone is rude.", "good": "lower"}
TURNS = (
    "Where is my parcel?",
    "Find it yourself.",
    "Excuse me?",
    "It is on its way.",
    "Thanks for the help!",
)


def report(context, **options):
    return Insights(context).report_html("d", **options).partition("</style>")[2]


def marked(page):
    """The text of each message that an example points at."""
    found = re.findall(r'tj-excerpt marked".*?<div class="tj-text[^>]*>(.*?)</div>', page, re.S)
    return [html.unescape(text) for text in found]


def pointing(answer, *evidence):
    return Result(answer, "planted", evidence=evidence)


def deliveries(context, dataset="d", lost=range(20)):
    """Sixty runs, each of its own task. Those that call the courier's tool fail."""

    def one_run(number):
        tool = "zebra_courier" if number in lost else "lookup"
        call = {"id": "c", "type": "function", "function": {"name": tool, "arguments": "{}"}}
        trace = chat(f"quail{number}", f"Parcel {number} is an ocelot.", "Let me look.")
        trace["messages"][1]["tool_calls"] = [call]
        return trace | {"metadata": {"case_id": number, "solved": number not in lost}}

    add(context, *map(one_run, range(60)), dataset=dataset)


def test_an_unpinned_example_is_quoted_only_at_its_evidence(context):
    add(context, *(chat(f"t{n}", f"Order {n}. {TURNS[0]}", *TURNS[1:], metadata={"ok": 0}) for n in range(5)))
    failed = {"id": "failed", "definition": "It fails.", "rule": {"where": "ok=0"}, "good": "lower"}
    define(context, behaviors=[RUDE, failed])
    run(context, "local", singles=["failed"])
    nearest, beyond = pointing(CLEAR, Evidence(4, found=False)), pointing(CLEAR, Evidence(9))
    plant(context, "rude", {"t0": CLEAR, "t1": nearest, "t2": beyond, "t3": pointing(ABSENT, Evidence(4))})
    assert "tj-excerpt" not in report(context)
    modes = Insights(context).report("d", failure="ok=0")["failure_modes"]
    assert [mode["kind"] for mode in modes] == ["behavior", "behavior"]  # The rule says it already.

    # The scorer's evidence was for absent, so it does not show what the label says.
    labeling.label(context, Subject("d", "t3", "rude"), "present")
    plant(context, "rude", {"t4": pointing(CLEAR, Evidence(1, (8, 16)))})
    page = report(context)
    assert marked(page) == ["Find it <mark>yourself</mark>."]
    assert "Order 4. Where is my parcel?" in page
    assert "Thanks" not in page

    labeling.label(context, Subject("d", "t4", "rude"), "absent")
    labeling.label(context, Subject("d", "t0", "rude"), "present", marked_message=2, note="Taken aback")
    page = report(context)
    assert marked(page) == ["Excuse me?"]
    assert "Taken aback" in page


def test_a_long_message_is_cut_around_its_evidence_and_a_rubric_shows_its_low_dimension(context):
    reply = "Blah. " * 500 + "Go away." + " Blah." * 500
    add(context, chat("t", "Hello.", reply, "Thanks for the help!"))
    dimensions = [
        {"id": name, "description": "It is so.", "scope": "conversation"} for name in ("fast", "kind")
    ]
    define(context, rubrics=[{"id": "r", "scale": [1, 5], "dimensions": dimensions}])
    plant(context, "r/fast", {"t": pointing(rating(4, 0.9), Evidence(2))})
    plant(context, "r/kind", {"t": pointing(rating(1, 0.9), Evidence(1, (3000, 3008)))})
    (text,) = marked(report(context))
    assert re.fullmatch(r"….{200}<mark>Go away\.</mark>.{500,800}…", text)


def test_a_trace_that_waits_for_ones_label_is_not_given_away(context):
    add(context, chat("t", *TURNS))
    define(context, behaviors=[RUDE])
    plant(context, "rude", {"t": pointing(presence_answer(0.55, 0.45, 0), Evidence(1))})
    assert queue.counts(context, "d").total == 1
    assert marked(report(context)) == []


def test_findings_lead_with_the_change_and_then_with_what_goes_wrong(context, cli):
    deliveries(context, "old", lost=())
    deliveries(context)
    courier = {
        "id": "courier",
        "name": "Courier",
        "definition": "It calls.",
        "rule": {"tool_called": "zebra*"},
    }
    polite = {"id": "polite", "name": "Polite", "definition": "It is polite."}
    define(context, behaviors=[polite, RUDE, courier | {"good": "lower"}])
    run(context, "local", singles=["courier"])
    plant(context, "polite", {f"quail{n}": CLEAR for n in range(60)})
    plant(context, "rude", {f"quail{n}": CLEAR if n % 2 else ABSENT for n in range(50)})

    found = cli("report", "--dataset", "d", "--baseline", "old", "--pair-by", "case_id")
    change, ending, link, *rest = found["findings"]
    assert change == found["comparison"]["conclusion"]
    assert ending == "20 of 60 traces (33%) ended badly, going by “solved=false”."
    assert re.fullmatch(r"100% of the 20 traces that .* ended badly, against 0% of the others\.", link)
    assert rest == [
        "“Courier” shows in 20 of 60 traces (33%).",
        "“Rude” shows in 25 of 50 scored traces (50%), by the scorer's unchecked count.",
        "“Polite” shows in 60 of 60 traces (100%), by the scorer's unchecked count.",
    ]
    listed = [
        len(cli("search", "--dataset", "d", "--where", mode["where"], "--limit", 99))
        for mode in found["failure_modes"]
    ]
    assert listed == [20, 20, 25]

    summary.save(context, "d", "Hold the release.")
    body, _, appendix = report(context, baseline="old").partition(">Appendix<")
    assert re.findall(r'data-section="(\w+)"', body) == [
        "summary",
        "findings",
        "comparison",
        "failures",
        "figures",
    ]
    assert 'data-verdict="worse"' in body
    assert found["behaviors"][0]["version"] in appendix
    assert found["behaviors"][0]["version"] not in body
    parts = "--where", "solved=false", "--baseline", "old", "--baseline-where", "solved=true"
    assert cli("report", "--dataset", "d", *parts)["comparison"]["paired_cases"] == 20
    assert "Give a baseline" in cli("report", "--dataset", "d", "--pair-by", "case_id", status=2)["error"]


@pytest.mark.parametrize(
    ("field", "values", "where"),
    [
        ("reward", [0.0, 1.0], "reward=0"),
        ("crashed", [True, False], "crashed=true"),
        ("status", ["Failed", "ok", "timeout"], "status=Failed,timeout"),
        ("rating", [4, 5], None),
        ("escalated", [True, False], None),
    ],
)
def test_only_a_field_that_plainly_says_so_marks_a_bad_ending(context, field, values, where):
    add(context, *(chat(f"t{n}", f"Hi {n}", metadata={field: values[n % len(values)]}) for n in range(12)))
    modes = Insights(context).report("d")["failure_modes"]
    assert [mode["name"] for mode in modes] == ([where] if where else [])
    assert Insights(context).report("d", failure="")["failure_modes"] == []
    assert Insights(context).report("d", failure="id=t1")["failure_modes"][0]["share"] == 1 / 12


def test_leaving_text_out_covers_all_that_comes_from_traces_and_notes(context):
    deliveries(context, "old", lost=())
    deliveries(context)
    define(context, behaviors=[RUDE])
    plant(
        context, "rude", {f"quail{n}": pointing(CLEAR, Evidence(0)) if n < 20 else ABSENT for n in range(60)}
    )
    for number in range(12):
        notes.write(context, "d", f"quail{number}", "Loses the walrus" if number % 2 else "Slow heron reply")
    pins.write(context, "d", "quail30", "Calls it a narwhal", message=1)
    plant_topics(context, of="notes")
    summary.save(context, "d", "Hold the release.")
    secrets, options = (
        ("zebra", "quail", "ocelot", "walrus", "heron", "narwhal"),
        {"baseline": "old", "pair_by": "(opening)"},
    )

    page = report(context, **options).lower()
    assert [word for word in secrets if word not in page] == []
    private = report(context, examples=False, **options) + str(
        Insights(context).report("d", examples=False, **options)
    )
    assert [word for word in secrets if word in private.lower()] == []
    assert "Hold the release." in private


def test_pinned_notes_are_shown_at_their_messages_in_the_order_of_pinning(context, cli, http):
    add(context, chat("a", *TURNS, metadata={"shop": 1}), chat("b", "Hello.", "Hi.", metadata={"shop": 2}))
    later = cli("note", "Too short", "--dataset", "d", "--trace", "b", "--message", 1)["id"]
    first = cli("note", "Rude", "--dataset", "d", "--trace", "a", "--message", 1, "--pin")["id"]
    assert [row["id"] for row in cli("pin", later, first, later, "--dataset", "d")] == [first, later]
    add(context, chat("a", "Another text.", "And reply.", metadata={"shop": 1}))
    page = report(context)
    assert marked(page) == ["Find it yourself.", "Hi."]
    assert "before the trace was revised" in page
    page = report(context, where="shop=2")
    assert (marked(page), "1 pinned note" in page) == (["Hi."], True)

    assert "has no note" in cli("pin", first, "lost", "--remove", "--dataset", "d", status=2)["error"]
    cli("note", "--withdraw", later, "--dataset", "d")
    assert [row["id"] for row in http.get("/api/v1/report/pins?dataset=d").json()] == [first]
    assert http.delete(f"/api/v1/report/pins/{first}?dataset=d").status_code == 204
    pins.write(context, "d", "b", "Nothing happens")
    page = report(context)
    assert (marked(page), "on the whole trace" in page, "Hello." in page) == ([], True, True)


def test_a_pin_that_is_sent_again_does_not_undo_a_later_change(context, http):
    add(context, chat("a", *TURNS))
    note_id = notes.write(context, "d", "a", "Rude", message=1)
    about = notes.beside(context, "d", "a", notes.listed(context, "d")[0].revision)
    event = {
        "id": "e",
        "type": "pin_note",
        "reviewer": "ann",
        "subject": about["subject"],
        "note_id": note_id,
    }
    assert http.post("/api/desk/events", json={"events": [event]}).json() == {"refused": {}}
    assert pins.ids(context, "d") == [note_id]
    pins.pin(context, "d", note_id, pinned=False)
    http.post("/api/desk/events", json={"events": [event]})
    about = notes.beside(context, "d", "a", about["subject"]["revision"])
    assert (about["notes"][0]["pinned"], "e" in about["known"]) == (False, True)


def test_pins_have_a_limit_and_a_refused_one_leaves_no_note(context, monkeypatch):
    monkeypatch.setattr(pins, "MAX_PINS", 1)
    add(context, chat("a", *TURNS))
    pins.write(context, "d", "a", "First")
    with pytest.raises(TraceJuryError, match="Unpin one first"):
        pins.write(context, "d", "a", "Second")
    assert len(notes.listed(context, "d")) == 1


def test_a_reviewer_changes_nothing_and_gets_no_pinned_note_on_an_open_item(context):
    add(context, chat("open", *TURNS), chat("done", "Hello.", "Hi."))
    define(context, behaviors=[RUDE])
    plant(context, "rude", {"open": UNOBSERVED, "done": ABSENT})
    note_id = pins.write(context, "d", "open", "Telltale", message=1)
    pins.write(context, "d", "done", "Harmless", message=1)
    reviewer = replace(context, user=User("cy", "reviewer"))
    assert marked(report(reviewer)) == ["Hi."]
    assert "Telltale" not in report(reviewer) + str(pins.rows(reviewer, "d"))
    with pytest.raises(NotAllowedError):
        pins.pin(reviewer, "d", note_id, pinned=False)
    with pytest.raises(NotAllowedError):
        summary.save(reviewer, "d", "Mine.")


def test_a_summary_is_never_lost_to_a_colleagues_save(context, cli, http, tmp_path):
    add(context, chat("a", *TURNS))
    ana, ben = Insights(context.acting_as("ana")), Insights(context.acting_as("ben"))
    ana.set_summary("d", "Draft.")
    assert ana.set_summary("d", "Ship it.") == ana.set_summary("d", "Ship it.\r\n", replaces=1)
    for seen in ({}, {"replaces": 1}):
        with pytest.raises(NewerSaveError, match="othing was saved"):
            ben.set_summary("d", "Hold it.", **seen)
    assert ben.set_summary("d", "Hold it.", replaces=2)["version"] == 3

    (tmp_path / "summary.txt").write_text("Café.\n\nSecond part.\n", encoding="utf-8")
    writing = "summary", "--dataset", "d", "--file", tmp_path / "summary.txt"
    assert "ben wrote" in cli(*writing, status=2)["error"]
    cli(*writing, "--overwrite")
    assert cli("summary", "--dataset", "d")["text"] == "Café.\n\nSecond part."
    assert "Shorten" in cli("summary", "x" * 10_001, "--dataset", "d", status=2)["error"]
    assert http.put(
        "/api/v1/report/summary", json={"dataset": "d", "text": "", "replaces": 3}
    ).is_client_error
    assert http.put("/api/v1/report/summary", json={"dataset": "d", "text": "", "replaces": 4}).is_success
    texts = [save["text"] for save in cli("summary", "--dataset", "d", "--history")]
    assert texts == ["", "Café.\n\nSecond part.", "Hold it.", "Ship it.", "Draft."]
