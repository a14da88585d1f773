"""Every button that writes is double-clicked, with 200 ms of latency, and writes once."""

import re
import threading
from collections import Counter

from playwright.sync_api import expect

from tests.bakery import two_runs
from tests.browser.actions import PAIR_READ_MS, choose
from tests.browser.clicking import ANY_LABEL, DoubleClicker, buttons
from tests.services import completion, judged, judgment
from tests.slow_link import SlowLink
from tests.support import (
    KEY,
    UNOBSERVED,
    Server,
    add,
    chat,
    define,
    jsonl,
    plant,
    plant_topics,
    run,
    wait_for,
)
from tests.teaching import plant_student, tickets
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.results import Declined
from tracejury.workflows import accounts, catalog
from tracejury.workflows.exploring import notes
from tracejury.workflows.pairing import pair_auditing
from tracejury.workflows.pairing.request import Pairing
from tracejury.workflows.review import labeling, queue
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import runs, trying
from tracejury.workflows.scoring.fast_planning import WORTH_IT_FROM
from tracejury.workflows.workbench import drafts

# They lead elsewhere, or change only what is on screen or in memory.
WRITE_NOTHING = [
    *("Import traces", "Try it on some text", "Cancel", "Start the model now", "Back to the saved ones"),
    *("Undo these edits", "Try again", "Correct", "Rule on it", "Hide the link", "Add a dimension", "#"),
    *("Back", "Keys", "Close", "Dismiss", "Dismiss", "Add what is missing", "Keep as unknown"),
    *("Keys", "Close", "Dismiss", "As written", "Note the trace"),
    *(2 * ("Keys", "Close", "Dismiss", "As written", "Go")),
    "Label",
    *("On the whole trace instead", "Leave it as it was", "Pick"),
    *("Look on this machine", "Try again", "Done", "Ask the question of “d”"),
]
# The first, on Try, is double-clicked in test_whole_job.py, and the second in test_topics.py.
NEED_THE_MODEL = ["Ask the judge", "Download it and find topics"]
# Each of these has a button whose label is worked out. All of them are pressed below.
COMPUTED_LABELS = [
    "import_traces.py",
    "label_form.py",
    "rates.py",
    "reviewing.html",
    "scoring.py",
    "scoring.py",
]
TRACES = 30
POLICY = {"id": "policy", "definition": "The agent breaks the refund policy."}
FIX = {"id": "fix", "definition": "The customer accepts the fix."}


def upload(twice, label, name, content):
    chooser = twice.page.locator("[data-testid=stFileUploader]", has_text=label).locator("input")
    chooser.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content.encode()})


def bringing_in(twice, context, services):
    twice.open("/behaviors")
    twice("Add 6 starter behaviors", "Customer is frustrated", "definition_saves", 6)
    twice.open("/")
    twice("Load and score the sample", "60 traces", "datasets")
    twice.open("/import")
    upload(twice, "JSON", "Sample.jsonl", jsonl(chat("by mistake", "Hello.")))
    twice("Import 1 trace", "Imported into “Sample”", "traces")
    for unfinished in runs.unfinished(context):
        runs.cancel(context, unfinished.id)
    twice.unfold("Undo this import")
    twice("Yes, undo it", "1 trace removed", "traces", -1)
    records = (chat(f"t{n}", f"Problem number {n}.", f"Try remedy {n}.") for n in range(TRACES))
    upload(twice, "JSON", "d.jsonl", jsonl(*records))
    twice(f"Import {TRACES} traces", "Imported into “d”", "traces", TRACES)
    archived = [
        behavior.model_dump() | {"archived": True} for behavior in catalog.load(context).behaviors.values()
    ]
    define(context, behaviors=archived)
    twice.open("/?dataset=d&scorer=paid")
    twice.fill("What do you want to find?", "The user says hello.")
    twice("Look for this", "for 30 traces", "definition_saves")


def scoring(twice, context, services):
    gate = threading.Event()
    services.intercept = lambda seen: gate.wait(300) and None
    twice.open("/traces?dataset=d")
    twice.unfold("Views")
    twice.fill("Save this list", "Everything")
    twice("Save view", "Saved the view", "saved_views")
    twice.open("/traces?dataset=d&")
    twice.unfold("Views")
    twice("Delete view", "Deleted the view", "saved_views", -1)
    twice.open("/?dataset=d&scorer=paid")
    twice(f"Score all {TRACES} traces", "Scoring: 0 of 30", "runs")
    twice("Pause", "Paused at", "runs WHERE state = 'paused'")
    twice("Resume", "Scoring: 0 of 30", "runs WHERE state = 'active'")
    twice("Cancel", "Score these traces", "runs WHERE state = 'cancelled'")
    gate.set()
    run(context, "paid", budget=0)
    services.intercept = lambda seen: (500, "") if "number 7." in str(seen.body) else None
    twice.open("/?dataset=d&scorer=paid&")
    twice("Raise the budget and go on", "1 result is held back", "runs WHERE state = 'done'")
    twice("Send the failed calls again", "1 result is held back", "calls WHERE released")
    wait_for(lambda: not runs.active(context))
    services.intercept = lambda seen: None


def fast_runs(twice, context, services):
    add(context, *tickets(WORTH_IT_FROM + 1), dataset="many")
    plant_student(context, "the_user_says_hello", {"t0": presence_answer(0.1, 0.9, 0)}, "many", scorer="s")
    gate = threading.Event()
    services.intercept = lambda seen: gate.wait(300) and None
    twice.open("/trace?dataset=many&scorer=s&id=t0")
    twice("Ask the teacher", "Asking the scorer", "runs")
    gate.set()
    wait_for(lambda: not runs.active(context))
    gate.clear()
    twice.open("/?dataset=many&scorer=s")
    twice("Start scoring", "You can close this tab", "runs")
    runs.cancel(context, runs.active(context)[0].id)
    gate.set()
    services.intercept = lambda seen: None


def judging(twice, context, services):
    define(context, behaviors=[POLICY])
    declined = Declined("needs_reasoning", "It cannot tell.")
    plant(
        context,
        "policy",
        {f"t{n}": declined if n < 2 else presence_answer(0.9, 0.1, 0) for n in range(TRACES)},
    )
    with context.database.write() as db:
        db.execute("UPDATE traces SET shuffle = -id + 1000")  # So that the traces checked are sure ones.
    services.intercept = lambda seen: (
        200,
        judged(seen.body, lambda options: judgment(options, "absent", 0.95)),
    )
    twice.open("/settings?dataset=d&id=/connect")
    twice("Connect OpenAI", "Connected: gpt-5.4-mini", "calls")
    twice("Judge one of your traces", "The last message shows it.", "runs")
    wait_for(lambda: not runs.active(context))
    twice.open("/?dataset=d&scorer=local")
    twice("Ask the judge", "Have the judge answer all of it", "runs")
    twice("Have the judge answer all of it", f"{TRACES} absent", "runs")
    wait_for(lambda: not runs.active(context))
    twice.open("/insights?dataset=d&scorer=local&tab=Is the scorer right?&question=policy")
    twice("Take back the judge's answers", f"Taken back: {TRACES}.", "escalations", -TRACES)
    define(context, behaviors=[POLICY | {"archived": True}])
    services.intercept = lambda seen: None


def trying_text(twice, context, services):
    twice.open("/try?dataset=d&scorer=s")
    twice.fill("A reply, or", "User: Hello.\nAssistant: Sorry.")
    twice("Score", "Save to dataset")
    twice("Save to dataset", "Saved in “Pasted”", "traces")


def settings(twice, context, services):
    twice.open("/settings?dataset=d&id=paid")
    twice("Test connection", "It works", "calls")
    twice("Allow the next run to send them again", "Spent so far", "calls WHERE released")
    removed = "definitions WHERE kind = 'scorer' AND json_extract(body, '$.archived')"
    twice.unfold("Remove this scorer")
    twice("Remove it", "Removed “paid”", removed)
    twice.open("/settings?dataset=d&id=paid")
    twice("Bring it back", "It is back", removed, -1)
    for button, model in (("Keep both", "first-model"), ("Save, and hide the results", "second-model")):
        twice.open("/settings?dataset=d&id=paid")
        twice.fill("Model", model)
        twice("Save scorer", "Keep its results?")
        twice(button, twice.page.locator(".tj-flash"), f"definitions WHERE body LIKE '%{model}%'")
    twice.open("/settings?dataset=d&id=rail")
    twice("Load its application as a rubric", "created", "definition_saves")
    define(
        context, rubrics=[catalog.load(context).rubric("rail_application").model_dump() | {"name": "Mine"}]
    )
    twice("Load its application as a rubric", "Replace the rubric?")
    twice("Replace it", "updated", "definition_saves")

    twice.open("/settings?dataset=d&id=/live")
    twice("Switch on", "100% of new traces", "watches")
    twice.page.get_by_label("Per cent of new traces").fill("50")
    twice("Save", "50% of new traces", "watches WHERE share = 0.5")
    twice("Switch off", "This is off", "watches", -1)
    trying.start(context, "Hello.", ["It is a greeting."], scorer="budgeted").report()
    twice.open("/settings?dataset=d&id=/apis")
    twice("Renew the budgets", "has spent $0.00 of")
    twice.fill("Or into a new dataset", "calls")
    recording = "scoring_api WHERE json_extract(settings, '$.dataset') = 'calls'"
    twice("Save", "Calls are recorded", recording)
    twice("Stop recording", "Calls are not recorded", recording, -1)


def the_shelf(twice, context, services):
    twice.open("/rubrics?dataset=d&scorer=s")
    twice.unfold("Draft one for me")
    twice.fill("What the assistant does", "A billing bot.")
    twice("Draft", "Here is a draft", "drafts")
    twice.unfold("Discard draft")
    twice("Discard it", "Your rubrics")
    twice.open("/behaviors?dataset=d&scorer=s&tab=Starter+library")
    twice.unfold("Safety")
    twice("Add", ": created", "definition_saves")
    twice.open("/behaviors?dataset=d&scorer=s")
    twice.unfold("Load from a file")
    upload(twice, "Behaviors, choices and rubrics", "fix.json", jsonl({"behaviors": [FIX]}))
    twice("Load", "Behavior fix: created", "definition_saves")
    call = {"role": "assistant", "tool_calls": [{"name": "book", "arguments": "{}"}]}
    add(context, {"id": "call", "messages": [{"role": "user", "content": "Book it."}, call]}, dataset="tools")
    twice.open("/behaviors?dataset=tools&scorer=s&from=call")
    twice("Use this rule", "a draft that only you can see", "drafts")
    define(context, behaviors=[{"id": "breach", "definition": "The agent breaks the refund policy."}])
    twice.open("/behaviors?dataset=d&scorer=budgeted&id=breach")
    twice("Reading is enough", "needs no reasoning", "drafts")


def the_workbench(twice, context, services):
    page = twice.page
    twice.open("/behaviors?dataset=d&scorer=budgeted")
    expect(page.get_by_text("Your behaviors")).to_be_visible()
    twice.fill("Name", "Thanks")
    twice.fill("Definition", "In their last message, the zookeeper says thanks.")
    twice("Try it", "This takes 20 calls", "drafts")
    twice("Change the scope", "The scope is changed")
    twice(
        "Get the 20 missing answers", page.locator("[data-tried]").nth(19), "results WHERE NOT is_current", 20
    )
    twice("Try 20 more traces", "This takes 10 calls", "draft_traces", 10)
    twice("Present", "of the 1 labelled here", "labels", role="radio", sends=0)
    twice("Undo", "Picked for variety", "labels")
    twice("Present", "of the 1 labelled here", "labels", role="radio", sends=0)
    published = """standing_labels JOIN labels l USING (sequence)
        JOIN question_versions v ON v.id = l.version_id JOIN questions q ON q.id = question_id
        WHERE is_published"""
    twice("Save behavior", "Labels saved with it: 1", published)

    ana, thanks = context.acting_as("ana"), catalog.load(context).behaviors["thanks"]
    drafts.keep(ana, thanks.edited(definition="The user is grateful."))
    define(context, behaviors=[thanks.model_dump() | {"guidance": "Read it all."}])
    twice.open("/behaviors?dataset=d&scorer=s&id=thanks&tab=Fixed+and+broken")
    # The page runs again when its answers are in, which takes a confirmation away.
    main, answered = page.locator("main"), page.get_by_text("Still wrong (1)")
    expect(answered).to_be_visible()
    twice("Take in their changes", main.filter(has_not_text="after you began"))
    services.intercept = lambda seen: "mistakes" in str(seen.body) and (200, completion(jsonl(FIX)))
    twice("Propose a rewrite", page.locator("ins", has_text="customer"), "calls WHERE scorer = 'writer'")
    expect(answered).to_be_visible()
    twice("Go back to the other wording", "Your draft has that wording again")

    drafts.discard(ana, thanks.ref)
    run(context, "s", singles=["thanks"])
    define(context, behaviors=[{"id": "thanks", "definition": "The user is glad.", "meaning_changed": True}])
    twice.open("/behaviors?dataset=d&scorer=s&id=thanks&tab=History")
    twice("Queue them again", "Queued 1 for review")
    twice("Score them again", "Compare", "runs")
    twice("Restore version 1", "Version 1 is restored", "definition_saves")
    twice.unfold(page.get_by_text("Every save (").inner_text())
    twice("Go back", "Behavior thanks:", "definition_saves")
    twice.unfold("More")
    twice.fill("New id", "gratitude")
    twice("Change id", "The id is changed", "former_ids")
    twice("Archive", "Archived.", "definition_saves")
    twice("Bring it back", "It is back", "definition_saves")

    run(context, "rail", rubrics=["rail"], sample=2)
    twice.open("/what-if?dataset=d&scorer=rail&rubric=rail")
    page.get_by_role("slider", name="Pass mark").press("ArrowRight")
    twice("Save these settings", "Rubric rail:", "definition_saves")


def reviewing(twice, context, services):
    page = twice.page
    add(context, *(chat(f"t{n}", f"Problem {n}.", "Try this.") for n in range(TRACES)), dataset="q")
    plant(context, "fix", {f"t{n}": UNOBSERVED for n in range(TRACES)}, "q")
    twice.open("/review?dataset=q&scorer=local&question=fix")
    for label, shows, writes in (
        ("Not observable", "Last: Not observable", "labels"),
        ("Exclude", "Last: Excluded", "labels"),
        ("Undo", "Last: Not observable", "labels"),
    ):
        twice(label, shows, writes)
    page.get_by_role("button", name="Add what is missing").click()
    twice.fill("Later turns", "User: Thanks.")
    twice("Add and score", "Turns added", "revisions")
    twice("Mark", page.locator("[data-message].marked"), sends=0)
    twice("Reveal scores", page.locator("[data-part=revealed] .tj-label"), "reveals", sends=0)
    add(context, chat("only", "Problem.", "Try this."), dataset="one")
    plant(context, "fix", {"only": UNOBSERVED}, "one")
    twice.open("/review?dataset=one&question=fix")
    expect(page.locator("[data-trace-id=only]")).to_be_visible()
    twice("Skip", "Only the items that you skipped", "skips")
    twice("Show the skipped ones again", page.locator("[data-trace-id]"), "skips", -1, sends=0)

    twice.open("/trace?dataset=one&id=only")
    twice.fill("What you noticed", "Curt.")
    twice("Save note", "Withdraw", "note_events")
    twice("Withdraw", "Withdrawn", "note_events")
    twice("Put back", "Edit", "note_events")
    twice("Pin to report", "In the report", "pin_events")
    twice("Unpin", "Pin to report", "pin_events")
    twice.unfold("Labels")
    choose(page, "Label this trace for", "Fix")
    page.get_by_role("radio", name="Absent").click()
    twice("Save label", "Saved: absent", "labels")
    labeling.label(context, Subject("one", "only", "fix"), "present")
    twice.open("/queue?dataset=one&tab=To+settle")
    twice("Absent", "Saved: absent", "labels", role="radio")
    twice.open("/my-labels?dataset=one")
    twice("Correct", "Correct it")
    page.get_by_role("radio", name="Present").click()
    twice("Save ruling", "Saved: present", "labels")
    twice("Undo", "Undone", "labels")
    twice.open("/trace?dataset=one&id=only")
    twice.unfold("Add later turns or a tool result")
    twice.fill("What came next", "User: Thanks.")
    twice("Add and score", "3 messages", "revisions")

    twice.open("/queue?dataset=q&tab=Progress")
    twice("Keep these as unknown", "kept as unknown")
    twice("Reopen", "Keep these as unknown")
    labeling.label(context, Subject("q", "t1", "fix"), "", kind="exclusion")
    twice.open("/queue?dataset=q&tab=Excluded")
    twice("Put back", "Nothing is excluded", "labels")
    twice.open("/queue?dataset=q&tab=Settings")
    page.get_by_label("Review budget").fill("77")
    twice("Save", "Saved.", "datasets WHERE review_budget = 77")
    twice.unfold("Have every trace labelled")
    twice(f"Queue all {TRACES}", f"Queued {TRACES}.")
    page.keyboard.press("Escape")
    twice.open("/queue?dataset=q&where=id%3Dt2")
    twice.unfold("Have these labelled")
    twice("Review these", page.locator("[data-trace-id=t2]"))


def insights(twice, context, services):
    page = twice.page
    add(context, *(chat(f"t{n}", f"Problem {n}.", "Try that.") for n in range(80)), dataset="i")
    twice.open("/export?dataset=i")
    shares = [(n, n / 80) for n in range(80)]
    results = [{"trace_id": f"t{n}", "behavior": "fix", "p_present": share} for n, share in shares]
    upload(twice, "Results made elsewhere", "results.jsonl", jsonl(*results))
    twice("Import results", "Results: 80", "results", 80)
    labels = "".join(
        f"t{n},fix,{'present' if n > 60 or n in (10, 20) else 'absent'}\n" for n in range(0, 80, 2)
    )
    upload(twice, "A colleague", "labels.csv", f"trace_id,behavior,label\n{labels}")
    twice("Merge labels", "Labels: 40", "labels", 40)
    upload(twice, "Notes from elsewhere", "notes.csv", "trace_id,text\nt1,Curt.\n")
    twice("Merge notes", "Notes: 1 added", "note_events")
    twice.open("/traces?dataset=i&scorer=imported&tab=Notes")
    twice("Pin to report", "In the report", "pin_events")
    twice("Unpin", "Pin to report", "pin_events")
    twice.open("/insights?dataset=i&scorer=imported&tab=Share")
    twice.fill("Your summary", "It went well.")
    twice("Save summary", "The summary is saved", "summary_saves")
    twice.open("/insights?dataset=i&scorer=imported&tab=Cut-offs&question=fix")
    twice(page.get_by_text(re.compile(r"Queue the \d+ to review")).inner_text(), "Queued ")
    twice.open("/insights?dataset=i&scorer=imported")
    twice.unfold("Audit this")
    page.get_by_label("Traces to draw").locator("visible=true").fill("10")
    twice("Start the audit", "traces labelled", "audits")
    add(context, chat("late", "It comes later."), dataset="i")
    twice.open("/insights?dataset=i&scorer=imported")
    twice("Take in the new traces", "have draws of their own")
    twice.unfold("Draw more")
    twice("Add to the queue", "Added ")
    page.keyboard.press("Escape")
    twice.unfold("Start again or stop")
    twice("Start again", "A new audit has started", "audits")
    twice("Stop the audit", "The audit is stopped")


def topics(twice, context, services):
    asked = ["Refund my parcel", "Refund my parcel today", "Reset the password", "Reset the password again"]
    call = {"role": "assistant", "tool_calls": [{"name": "refund", "arguments": "{}"}]}
    records = [chat(f"t{n}", asked[n % 4]) for n in range(13)]
    for record in records[:2]:
        record["messages"].append(call)
    add(context, *records, dataset="t")
    for number in range(2):
        notes.write(context, "t", f"t{number}", "Refunds without checking the order")
    plant_topics(context, "t")
    plant_topics(context, "t", of="notes")
    page, version = twice.page, "topic_sets WHERE name = 'topic.requests' AND body ->> 'version' = {}".format
    twice.open("/traces?dataset=t&scorer=s&tab=Topics")
    twice("Split", "is split into", version(2))
    twice.unfold("Rename")
    page.get_by_role("textbox", name="Name", exact=True).fill("Money")
    twice("Save the name", page.get_by_role("heading", name="Money"), version(3))
    twice.unfold("Merge")
    choose(page, "Take in", "Refund")
    page.keyboard.press("Tab")
    twice("Merge them", "They are one topic now", version(4))
    services.intercept = lambda seen: (200, completion(jsonl({"1": "Passwords"})))
    twice.unfold("More")
    twice("Name them", "Passwords", version(5))
    services.intercept = lambda seen: None
    twice("Make a choice", "is a choice", "definition_saves")
    twice.unfold("More")
    twice("Find them again", page.locator(".tj-topics").filter(has_not_text="Money"), version(6))
    for button in ("Make it a rule", "Make a behavior"):
        twice.open("/traces?dataset=t&scorer=s&tab=Topics&of=notes")
        twice(button, "a draft that only you can see", "drafts")


def explaining(twice, context, services):
    fields = ({"reward": n % 2, "env": "ab"[n % 2]} for n in range(20))
    add(context, *(chat(f"t{n}", "Hi", "Ok", metadata=own) for n, own in enumerate(fields)), dataset="x")
    twice.open("/traces?dataset=x&scorer=local&tab=Explain&search=reward=0")
    twice("Save as a rule", "See its rate", "definition_saves")
    wait_for(lambda: not runs.active(context))


def picking(twice, context, services):
    two_runs(context)
    twice.open("/compare?dataset=new&baseline=old&scorer=local&tab=prefer&view=pick")
    presses = {"A is better": 1, "B is better": 2, "A tie": 3, "Cannot tell": 4, "Undo": 3}
    for label, picked in presses.items():
        twice.page.locator(".tj-aligned-row").first.wait_for(state="attached")
        twice.page.wait_for_timeout(PAIR_READ_MS)
        twice(label, f"picked in {picked} of 6", "picks")


def comparing(twice, context, services):
    failed = {
        "id": "failed",
        "definition": "It fails.",
        "rule": {"where": "reward=0"},
        "datasets": ["old", "new"],
    }
    define(context, behaviors=[failed])
    for side in ("old", "new"):
        plant(context, "fix", {f"{side}-{case}-0": presence_answer(0.9, 0.1, 0) for case in range(6)}, side)
    address = "/compare?dataset=new&baseline=old&scorer=local"
    twice.open(address)
    twice("Score both runs", "Scoring both runs", "runs", 2)
    wait_for(lambda: not runs.active(context))
    twice.open(f"{address}&")
    twice("Audit the change", "6 of them wait", "pair_audits")
    twice.open(f"{address}&where=task_id%3C5")
    twice("Start again", "5 of them wait", "audits WHERE pair_audit", 2)
    twice("Stop the audit", "The audit is stopped", "pair_audits", -1)
    reading = pair_auditing.start(context, Pairing("new", "old"), "fix", 1)
    for side in reading.datasets:
        labeling.label(context, queue.claim(context, side, None, audit=reading.name)[0].subject, "absent")
    twice.open(address)
    twice("Draw more pairs", "has drawn 6 pairs", "audit_draws", 10)


def upkeep(twice, context, services):
    twice.open("/settings?dataset=d&id=/delete")
    choose(twice.page, "Dataset to delete", "tools")
    twice.fill("Type its name", "tools")
    twice("Delete for good", "Deleted “tools”", "datasets WHERE deletion NOT NULL")
    wait_for(lambda: not twice.count("datasets WHERE deletion != 'done'"))
    twice.open("/settings?dataset=d&id=/backups")
    twice("Back up now", "Backed up as")
    assert len(list(context.folder.glob("backups/*.sqlite3"))) == 1
    twice.unfold("Restore")
    twice("Restore this backup", "Restored")
    twice.unfold("Remove")
    twice("Remove this backup", "Removed ")
    assert len(list(context.folder.glob("backups/*.sqlite3"))) == 1


def users(twice, context, services):
    page = twice.page

    def link():
        return page.get_by_test_id("stCode").inner_text().strip()

    def owner(shown):
        return accounts.with_token(context, shown.rpartition("#")[2]).user

    twice.open("/settings?dataset=d&id=/users")
    twice("Turn the login on, with me as admin", "You are signed in as ana", "accounts")
    assert owner(page.get_by_label("Your link").input_value()).name == "ana"
    page.get_by_role("link", name="Go on to the users").click()
    twice.fill("Name", "Bo")
    twice("Add user", "Send Bo this link", "accounts")
    assert owner(link()).name == "Bo"
    twice.unfold("New link")
    twice("As admin", "Bo · admin", "accounts WHERE role = 'admin'")
    assert owner(link()).is_admin
    twice.unfold("Revoke")
    twice("Yes, revoke", "Revoked Bo", "accounts WHERE token_hash IS NULL")
    twice("Give me a new token", "is your new token")
    own = link()
    twice("Sign out", "Sign in to TraceJury", "sessions", -1)
    page.get_by_label("Your link or token").fill(own)
    twice("Sign in", "Sign out", "sessions")


PARTS = (
    bringing_in,
    scoring,
    fast_runs,
    trying_text,
    settings,
    the_shelf,
    the_workbench,
    reviewing,
    insights,
    judging,
    topics,
    explaining,
    picking,
    comparing,
    upkeep,
    users,
)


def test_every_button_that_writes_takes_a_double_click_as_one(
    context, folder, hosted, services, visit, tmp_path
):
    hosted("systemone", input_price=0)
    hosted("span01", "paid")
    hosted("span01", "budgeted", budget=1)
    hosted("chat", "writer", input_price=0)
    hosted("rail", "rail")
    no_model = {"TRACEJURY_MODEL_DIR": str(tmp_path)}  # So that the sample's run stops at once.
    openai = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": services.url}
    with Server(folder, env=no_model | openai) as server, SlowLink(server.port) as link:
        page = visit(f"{link.url}/health", reduced_motion="reduce")
        twice = DoubleClicker(page, link, context)
        page.goto("/")
        page.get_by_text("Welcome to TraceJury").wait_for()
        for part in PARTS:
            part(twice, context, services)
    assert "Traceback" not in server.log.read_text()

    found = list(buttons())
    assert sorted(file for file, label in found if label == ANY_LABEL) == COMPUTED_LABELS
    for label, count in Counter(label for _, label in found if label != ANY_LABEL).items():
        known = [each for each in twice.labels + WRITE_NOTHING + NEED_THE_MODEL if re.fullmatch(label, each)]
        assert len(known) >= count, f"Double-click the button {label!r} here, or say that it writes nothing."
