"""The login: who may reach which route and page, and what a reviewer is kept from seeing."""

import gzip
import json
import subprocess
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.browser.actions import answer, go, press, read_item, saved, settle
from tests.support import ROOT, TRACEJURY, Server, add, chat, define, fill_queue, plant, rows, wait_for
from tracejury.api.app import build
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.question_types.scale import rating
from tracejury.domain.users import User
from tracejury.workflows import accounts
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.review import labeling, team
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import planning, runs

SECRET = "a-secret-of-the-proxy"
D, ITEM = {"dataset": "d"}, {"dataset": "d", "trace_id": "t0", "question": "fix"}
ANYONE, USERS, ADMINS = "anyone", "users", "admins"
ROUTES = {
    "GET /health": (ANYONE, {}),
    "GET /_stcore/health": (ANYONE, {}),
    "GET /sign-in": (ANYONE, {}),
    "POST /sign-out": (ANYONE, {}),
    "GET /openapi.json": (USERS, {}),
    "GET /_stcore/host-config": (USERS, {}),
    "GET /_stcore/metrics": (USERS, {}),
    "GET /media/some-download.csv": (USERS, {}),
    "GET /favicon.png": (USERS, {}),
    "POST /api/desk/events": (USERS, {"json": {"events": []}}),
    "POST /api/desk/items": (USERS, {"json": D | {"reviewer": "x"}}),
    "POST /api/desk/reveal": (USERS, {"json": {"reviewer": "x", "subject": ITEM}}),
    "GET /api/download": (USERS, {"params": D | {"what": "traces"}}),
    "GET /api/v1/me": (USERS, {}),
    "GET /api/v1/datasets": (USERS, {}),
    "GET /api/v1/datasets/contents": (ADMINS, {}),
    "DELETE /api/v1/datasets": (ADMINS, {}),
    "GET /api/v1/backups": (ADMINS, {}),
    "POST /api/v1/backups": (ADMINS, {}),
    "GET /api/v1/backups/{name}": (ADMINS, {}),
    "DELETE /api/v1/backups/{name}": (ADMINS, {}),
    "POST /api/v1/backups/{name}/restore": (ADMINS, {}),
    "POST /api/v1/traces": (ADMINS, {"json": chat("new", "Hello.")}),
    "DELETE /api/v1/imports/{import_id}": (ADMINS, {}),
    "GET /api/v1/traces": (USERS, {}),
    "GET /api/v1/traces/{trace_id}": (USERS, {}),
    "GET /api/v1/fields": (USERS, {}),
    "GET /api/v1/fields/counts": (USERS, {"params": D | {"field": "messages"}}),
    "GET /api/v1/views": (USERS, {}),
    "PUT /api/v1/views": (USERS, {"json": D | {"name": "Short", "where": "messages=2"}}),
    "DELETE /api/v1/views": (USERS, {"params": D | {"name": "none"}}),
    "GET /api/v1/export/traces": (USERS, {}),
    "GET /api/v1/definitions": (USERS, {}),
    "POST /api/v1/definitions": (
        ADMINS,
        {"json": {"behaviors": [{"id": "new", "definition": "It is new."}]}},
    ),
    "PUT /api/v1/definitions/{name}/datasets": (ADMINS, {"json": {"datasets": []}}),
    "GET /api/v1/scorers": (USERS, {}),
    "DELETE /api/v1/scorers/{name}": (ADMINS, {}),
    "POST /api/v1/scorers/{name}/restore": (ADMINS, {}),
    "POST /api/v1/runs": (ADMINS, {"json": D | {"behaviors": ["rule"]}}),
    "GET /api/v1/runs": (USERS, {}),
    "GET /api/v1/runs/{run_id}": (USERS, {}),
    "POST /api/v1/runs/{run_id}/{action}": (ADMINS, {}),
    "PUT /api/v1/watch": (ADMINS, {"json": D | {"share": 0}}),
    "GET /api/v1/results": (USERS, {}),
    "POST /api/v1/results": (ADMINS, {"params": D | {"scorer": "x"}}),
    "GET /api/v1/queue": (USERS, {}),
    "PUT /api/v1/queue": (ADMINS, {"json": D | {"budget": 200}}),
    "POST /api/v1/queue/items": (ADMINS, {"json": D | {"question": "rule", "where": "messages>99"}}),
    "POST /api/v1/queue/claims": (USERS, {"json": D | {"question": "rule"}}),
    "POST /api/v1/queue/skips": (USERS, {"json": ITEM}),
    "POST /api/v1/labels": (USERS, {"json": ITEM | {"label": "absent"}}),
    "DELETE /api/v1/labels/{label_id}": (USERS, {}),
    "GET /api/v1/labels": (USERS, {}),
    "GET /api/v1/labels/settled": (USERS, {}),
    "POST /api/v1/labels/import": (ADMINS, {}),
    "POST /api/v1/notes": (USERS, {"json": D | {"trace_id": "t0", "text": "Curt."}}),
    "GET /api/v1/notes": (USERS, {}),
    "GET /api/v1/changes": (USERS, {"params": D | {"baseline": "d"}}),
    "GET /api/v1/trials": (USERS, {}),
    "POST /api/v1/pair-audits": (ADMINS, {"json": D | {"baseline": "d", "name": "fix"}}),
    "PUT /api/v1/direction": (ADMINS, {"json": D | {"name": "messages", "good": "lower"}}),
    "GET /api/v1/side-by-side": (USERS, {"params": D | {"baseline": "d"}}),
    "GET /api/v1/regressions": (USERS, {"params": D | {"baseline": "d", "name": "fix"}}),
    "GET /api/v1/win-rate": (USERS, {"params": D | {"baseline": "d"}}),
    "POST /api/v1/picks/next": (USERS, {"json": D | {"baseline": "d"}}),
    "POST /api/v1/picks": (USERS, {"json": {"pair": "none", "choice": "tie"}}),
    "GET /api/v1/picks": (USERS, {}),
    "DELETE /api/v1/picks/{pick_id}": (USERS, {}),
    "POST /api/v1/notes/import": (ADMINS, {}),
    "PUT /api/v1/notes/{note_id}": (USERS, {"json": D | {"text": "Curt."}}),
    "DELETE /api/v1/notes/{note_id}": (USERS, {}),
    "POST /api/v1/topics": (USERS, {"json": D | {"of": "errors"}}),
    "POST /api/v1/topics/rename": (ADMINS, {"json": D | {"topic": 1, "name": "Refunds"}}),
    "POST /api/v1/topics/merge": (ADMINS, {"json": D | {"topics": [1, 2]}}),
    "POST /api/v1/topics/split": (ADMINS, {"json": D | {"topic": 1}}),
    "POST /api/v1/topics/name-with": (ADMINS, {"json": D | {"judge": "none"}}),
    "POST /api/v1/topics/reset": (ADMINS, {"json": D}),
    "POST /api/v1/topics/to-choice": (ADMINS, {"json": D}),
    "POST /api/v1/topics/to-behavior": (ADMINS, {"json": D | {"topic": 1}}),
    "POST /api/v1/audits": (ADMINS, {"json": D | {"name": "rule", "size": 1}}),
    "GET /api/v1/report": (USERS, {}),
    "GET /api/v1/report.html": (USERS, {}),
    "GET /api/v1/report/summary": (USERS, {}),
    "GET /api/v1/report/summary/history": (USERS, {}),
    "PUT /api/v1/report/summary": (ADMINS, {"json": D | {"text": "It went well."}}),
    "GET /api/v1/report/pins": (USERS, {}),
    "PUT /api/v1/report/pins/{note_id}": (ADMINS, {}),
    "DELETE /api/v1/report/pins/{note_id}": (ADMINS, {}),
    "GET /api/v1/quality": (USERS, {"params": D | {"question": "fix"}}),
    "GET /api/v1/first-look": (USERS, {}),
    "GET /api/v1/explanation": (USERS, {"params": D | {"where": "messages>1"}}),
    "GET /api/v1/comparison": (USERS, {"params": D | {"name": "fix", "period": "week"}}),
    "POST /api/v1/check": (USERS, {"json": D | {"max_rate": {"fix": 1}, "accept_unchecked": True}}),
    "POST /v1/traces": (ADMINS, {"json": {}}),
    "POST /v1/logs": (ADMINS, {"json": {}}),
    # With nothing to score, these get past the door and no further.
    "POST /api/v1/scores": (USERS, {"json": {}}),
    "POST /v1/systemone": (USERS, {"json": {}}),
    "GET /v1/models": (USERS, {}),
    "POST /railscore/v1/eval": (USERS, {"json": {}}),
    "GET /railscore/v1/dimensions": (USERS, {}),
    "GET /railscore/v1/config": (USERS, {}),
}
PLACEHOLDERS = {
    "import_id": "none",
    "trace_id": "t0",
    "run_id": 1,
    "action": "cancel",
    "label_id": "none",
    "note_id": "none",
    "pick_id": "none",
    "name": "none",
}
PAGES = {
    "overview": ("", USERS),
    "traces": ("traces", USERS),
    "trace": ("trace?id=t1", USERS),
    "insights": ("insights", USERS),
    "compare": ("compare", USERS),
    "try_it": ("try", USERS),
    "behaviors": ("behaviors", USERS),
    "choices": ("choices", USERS),
    "rubrics": ("rubrics", USERS),
    "what_if": ("what-if", ADMINS),
    "review": ("review", USERS),
    "queue": ("queue", USERS),
    "my_labels": ("my-labels", USERS),
    "import_traces": ("import", ADMINS),
    "export": ("export", USERS),
    "settings": ("settings", ADMINS),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One server with a login, behind a proxy's settings too, for all of these tests."""
    folder = tmp_path_factory.mktemp("site") / "workspace"
    with closing(open_workspace(folder, User("lead"))) as context:
        fill_queue(context, 30)
        define(
            context, behaviors=[{"id": "rule", "definition": "It says try.", "rule": {"text_matches": "Try"}}]
        )
        runs.start(context, planning.plan(context, "d", ["rule"]))
        accounts.add(context, "lead", "admin")
        env = {
            "TRACEJURY_USER_HEADER": "X-User",
            "TRACEJURY_PROXY_SECRET": SECRET,
            "TRACEJURY_RATE_LIMIT": "300",
        }
        with Server(folder, env=env | {"TRACEJURY_PUBLIC_URL": "https://jury.example"}) as server:

            def client(token=None, **headers):
                bearer = {"Authorization": f"Bearer {token}"} if token else {}
                return httpx.Client(
                    base_url=server.url, headers=bearer | headers, trust_env=False, verify=False, timeout=60
                )

            def user(name, role="reviewer"):
                return accounts.add(context, name, role).token

            yield SimpleNamespace(context=context, url=server.url, port=server.port, client=client, user=user)
    assert "Traceback" not in server.log.read_text()


def open_path(page, path):
    page.evaluate(
        "(url) => { history.pushState({}, '', url); dispatchEvent(new PopStateEvent('popstate')) }", path
    )
    settle(page)


def signed_in(visit, site, token):
    page = visit(site.url)
    page.goto(f"/sign-in#{token}")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    return page


def test_every_route_and_page_for_every_caller(site, visit):
    described = build(lambda: site.context).openapi()["paths"]
    assert {f"{method.upper()} {path}" for path in described for method in described[path]} <= ROUTES.keys()
    assert {file.stem for file in (ROOT / "pages").glob("*.py")} == PAGES.keys()
    tokens = {"anonymous": None, "revoked": site.user("gone", "admin")}
    tokens |= {"reviewer": site.user("ana"), "admin": site.user("boss", "admin")}
    accounts.revoke(site.context, "gone")
    names = dict(zip(tokens, ("nobody", "gone", "ana", "boss"), strict=True))

    for role in ("reviewer", "admin"):
        page = signed_in(visit, site, tokens[role])
        for path, who in PAGES.values():
            open_path(page, f"/{path}")
            if (who, role) == (ADMINS, "reviewer"):
                expect(page.locator(".tj-notice.error")).to_contain_text("Only an admin")
            else:
                expect(page.get_by_test_id("stMain").locator("h1")).to_be_visible()
                assert page.locator(".tj-notice.error:visible").all_inner_texts() == [], path
        page.close()

    pages = {f"GET /{path}": (USERS, {"headers": {"Accept": "text/html"}}) for path, _ in PAGES.values()}
    for caller, token in tokens.items():
        is_user, socket_url = caller in ("reviewer", "admin"), f"ws://127.0.0.1:{site.port}/_stcore/stream"
        try:
            with connect(socket_url, additional_headers={"Authorization": f"Bearer {token}"}, proxy=None):
                assert is_user
        except InvalidStatus:
            assert not is_user
        with site.client(token) as client:
            for route, (who, request) in (pages | ROUTES).items():
                method, path = route.format(**PLACEHOLDERS).split()
                for foreign in ({"Host": "rebound.example"}, {"Origin": "http://other.example"}):
                    assert client.request(method, path, headers=foreign).status_code == 403, route
                if "reviewer" in request.get("json", ()):
                    request["json"]["reviewer"] = names[caller]
                status = client.request(method, path, **{"params": D} | request).status_code
                refusal = (
                    None
                    if who == ANYONE
                    else 401
                    if not is_user
                    else 403
                    if (who, caller) == (ADMINS, "reviewer")
                    else None
                )
                assert status == refusal if refusal else status not in (401, 403, 429, 500), (route, caller)


def test_the_server_names_the_reviewer_and_revoking_stops_an_open_tab(site, visit):
    token = site.user("Kim")
    page = signed_in(visit, site, token)
    go(page, "Review")
    trace_id = answer(page, "1")
    saved(page)
    with site.client(token) as client:
        event = {"id": "e1", "type": "label", "verdict": "absent", "reviewer": "kim", "subject": ITEM}
        assert client.post("/api/desk/events", json={"events": [event]}).json() == {"refused": {}}
        ruling = ITEM | {"label": "absent", "kind": "adjudication"}
        assert client.post("/api/v1/labels", json=ruling).status_code == 403
    assert {
        (row["trace_id"], row["label"]) for row in rows(site.context, "labels") if row["reviewer"] == "Kim"
    } == {
        (trace_id, "present"),
        ("t0", "absent"),
    }
    assert token.encode() not in b"".join(
        file.read_bytes() for file in site.context.folder.glob("*.sqlite3*")
    )

    with connect(
        f"ws://127.0.0.1:{site.port}/_stcore/stream",
        additional_headers={"Authorization": f"Bearer {token}"},
        proxy=None,
    ) as socket:
        accounts.revoke(site.context, "kim")
        with pytest.raises(ConnectionClosed):
            list(socket)
        assert socket.close_code == 1008
    expect(page.get_by_role("heading", name="Sign in to TraceJury")).to_be_visible()
    page.get_by_label("Your link or token").fill(token)
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    assert "Kim" not in {holder.reviewer for holder in team.status(site.context, "d").holders}


def test_a_reviewer_is_blind_to_their_open_items_everywhere(site, visit):
    context, token = site.context, site.user("Lou")
    add(context, chat("open", "It broke.", "Restart it."), dataset="blind")
    define(context, rubrics=[{"id": "r", "dimensions": [{"id": "tone", "description": "It is kind."}]}])
    plant(context, "fix", {"open": presence_answer(0.61, 0.39, 0)}, "blind")
    plant(context, "r/tone", {"open": rating(4.321, 0.1)}, "blind")
    team.set_policy(context, "blind", reviews=2)
    for question, verdict in (("fix", "present"), ("r/tone", "2")):
        labeling.label(
            context, Subject("blind", "open", question), verdict, note="TELLTALE", marked_message=1
        )
    page, here = signed_in(visit, site, token), {"dataset": "blind"}

    def seen(client):
        texts = [client.get("/api/v1/traces/open", params=here | {"results": True}).text]
        for what in ("results", "labels"):
            texts += [
                client.get(f"/api/v1/{what}", params=here | {"history": past}).text for past in (False, True)
            ]
        texts.append(str(rows(replace(context, user=User("Lou", "reviewer")), "review", "blind")))
        listed = client.get("/api/v1/traces", params=here | {"question": "fix", "show": "present"}).json()
        report = client.get("/api/v1/report.html", params=here).text
        for path in ("/traces?dataset=blind", "/trace?dataset=blind&id=open"):
            open_path(page, path)
            expect(page.get_by_text("It broke.").first).to_be_visible()
            settle(page)
            texts.append(page.get_by_test_id("stMain").inner_html())
        found = {sign for sign in ("0.61", "61%", "4.321", "TELLTALE") if sign in " ".join(texts)}
        return found, listed["total"], "Restart it." in report

    with site.client(token) as client:
        assert seen(client) == (set(), 0, False)
        for claim in client.post("/api/v1/queue/claims", json=here | {"count": 2}).json():
            label = "absent" if claim["question"] == "fix" else 2
            assert client.post("/api/v1/labels", json=claim | {"label": label}).status_code == 201
        assert seen(client) == ({"0.61", "61%", "4.321", "TELLTALE"}, 1, True)
    assert all(row["blind"] for row in rows(context, "labels", "blind"))


def test_a_proxy_vouches_only_with_its_secret(site):
    site.user("Zoë", "admin")
    public = {"Host": "jury.example", "Origin": "https://jury.example"}

    def me(name, secret=SECRET):
        with site.client(**public, **{"X-User": name.encode(), "X-TraceJury-Proxy-Secret": secret}) as client:
            return client.get("/api/v1/me").json().get("role")

    assert [me("zoë"), me("stranger"), me("zoë", "guess"), me("")] == ["admin", "reviewer", None, None]
    accounts.revoke(site.context, "Zoë")
    assert me("zoë") is None


def test_limits_on_size_and_rate(site):
    with site.client(site.user("busy", "admin")) as client:
        bomb = gzip.compress(b" " * 5_000_000)
        assert (
            client.post("/api/v1/labels", content=bomb, headers={"Content-Encoding": "gzip"}).status_code
            == 413
        )
        assert client.post("/api/v1/labels", content=iter([b" " * 3_000_000] * 2)).status_code == 413
        deep = {"content": "[" * 100_000, "headers": {"Content-Type": "application/json"}}
        assert client.post("/api/v1/definitions", **deep).status_code == 400
        refused = next(one for _ in range(700) if (one := client.get("/api/v1/me")).status_code != 200)
        assert (refused.status_code, int(refused.headers["retry-after"]) > 0) == (429, True)
        assert client.post("/api/desk/events", json={"events": []}).status_code == 200


def test_signing_in_never_leads_to_another_site(site):
    token = site.user("Max")
    with site.client() as client:
        for elsewhere in (
            "//other.example",
            "/\\other.example",
            "https://other.example",
            "/\t/other.example",
        ):
            response = client.post("/sign-in", data={"token": token, "next": elsewhere})
            assert response.next_request.url.host == "127.0.0.1"
        assert "HttpOnly" in response.headers["set-cookie"]
        assert client.get("/api/v1/me").json()["name"] == "Max"
        assert client.get("/api/v1/me", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


def test_the_first_admin_turns_the_login_on_and_invites_a_reviewer(context, server, visit):
    page, bystander = visit(f"{server.url}/settings?id=/users"), visit(server.url)
    expect(bystander.get_by_text("Welcome to TraceJury")).to_be_visible()
    page.get_by_test_id("stMain").get_by_label("Your name").fill("Lead")
    press(page, "Turn the login on")
    page.get_by_role("link", name="Go on to the users").click()
    page.get_by_role("textbox", name="Name").fill("Ana")
    press(page, "Add user")
    link = page.get_by_test_id("stMain").locator("code", has_text="/sign-in#").inner_text()
    expect(bystander.get_by_role("heading", name="Sign in to TraceJury")).to_be_visible()
    bystander.goto(link)
    expect(bystander.get_by_text("Ask an admin to import some.")).to_be_visible()
    press(page, "Revoke")
    press(page, "Yes, revoke")
    expect(bystander.get_by_role("heading", name="Sign in to TraceJury")).to_be_visible()


def test_it_serves_beyond_loopback_only_once_there_is_a_user(cli, folder):
    refused = subprocess.run([*TRACEJURY, "--host", "0.0.0.0", "--json"], capture_output=True, timeout=60)
    assert (refused.returncode, "user add" in json.loads(refused.stdout)["error"]) == (2, True)
    first = cli("user", "add", "Kim", "--role", "admin")
    assert first["link"].endswith(f"/sign-in#{first['token']}")
    assert "a user already" in cli("user", "add", "kim", status=2)["error"]
    assert cli("user", "reset", "kim", "--role", "reviewer")["token"] != first["token"]
    cli("user", "revoke", "KIM")
    assert [(one["name"], one["role"], one["revoked"]) for one in cli("user", "list")] == [
        ("Kim", "reviewer", True)
    ]
    assert (
        "PROXY_SECRET"
        in cli("serve", "--user-header", "X-User", status=2, env={"TRACEJURY_USER_HEADER": ""})["error"]
    )


def label_unsent(page):
    """Give a label that stays in the tab's outbox until `page.unroute`."""
    open_path(page, "/review?dataset=d")
    page.route("**/api/desk/events", lambda route: route.abort())
    return answer(page, "1")


def labelled_by(context, *names):
    return [(row["reviewer"], row["trace_id"]) for row in rows(context, "labels") if row["reviewer"] in names]


def test_a_tab_whose_person_has_changed_stores_nothing_and_signing_out_ends_the_session(site, visit):
    ida, joe = site.user("Ida"), site.user("Joe")
    first = signed_in(visit, site, ida)
    trace_id = label_unsent(first)
    second = first.context.new_page()
    second.goto(f"/sign-in#{joe}")
    expect(second.get_by_role("button", name="Sign out")).to_be_visible()
    with first.expect_response("**/api/desk/events") as refusal:
        first.unroute("**/api/desk/events")
    assert refusal.value.status == 401
    expect(first.get_by_role("dialog")).to_contain_text("now signed in as Joe")
    expect(first.get_by_test_id("stMain")).to_contain_text("this tab was Ida's")
    expect(first.get_by_text("Saved", exact=True)).to_have_count(0)
    assert labelled_by(site.context, "Ida", "Joe") == []
    assert "Ida" not in {holder.reviewer for holder in team.status(site.context, "d").holders}

    second.goto(f"/sign-in#{ida}")
    assert wait_for(lambda: labelled_by(site.context, "Ida", "Joe")) == [("Ida", trace_id)]
    expect(first.get_by_role("dialog")).to_have_count(0)
    first.close()

    open_path(second, "/traces?dataset=d")
    go(second, "Review")
    read_item(second)
    cookie = "; ".join(f"{each['name']}={each['value']}" for each in second.context.cookies())
    assert ida not in cookie
    socket_url = f"ws://127.0.0.1:{site.port}/_stcore/stream"
    with connect(socket_url, additional_headers={"Cookie": cookie}, proxy=None) as socket:
        press(second, "Sign out")
        with pytest.raises(ConnectionClosed):
            list(socket)
    with site.client(Cookie=cookie) as client:
        assert client.get("/api/v1/me").status_code == 401
    assert "Ida" not in {holder.reviewer for holder in team.status(site.context, "d").holders}
    second.wait_for_url("**/sign-in")
    for move in (second.go_back, second.go_back, lambda: second.goto("/api/download?dataset=d&what=traces")):
        move()
        expect(second.get_by_role("heading", name="Sign in to TraceJury")).to_be_visible()


def test_a_tab_behind_a_proxy_stores_nothing_for_the_next_person(site):
    event = {"id": "e2", "type": "label", "verdict": "absent", "reviewer": "Pat", "subject": ITEM}
    for name, status in (("Quin", 401), ("pat", 200)):
        with site.client(**{"X-User": name, "X-TraceJury-Proxy-Secret": SECRET}) as client:
            assert client.post("/api/desk/events", json={"events": [event]}).status_code == status
    assert labelled_by(site.context, "pat", "Pat", "Quin") == [("pat", "t0")]


def test_with_no_login_a_tab_keeps_its_name_when_another_changes_it(context, server, visit):
    fill_queue(context, 3)
    first = visit(f"{server.url}/review")
    read_item(first)
    second = first.context.new_page()
    second.goto("/traces")
    second.get_by_label("Your name", exact=True).fill("bo")
    second.keyboard.press("Enter")
    second.wait_for_function("document.cookie.includes('=bo')")
    second.close()
    server.kill()
    server.start()
    expect(first.locator("[data-test-connection-state=CONNECTED]")).to_be_attached()
    settle(first)
    go(first, "My labels")
    go(first, "Review")
    trace_id = answer(first, "1")
    saved(first)
    assert labelled_by(context, "ana", "bo") == [("ana", trace_id)]
