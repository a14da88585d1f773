"""Times Label Studio, on loopback, with its analytics and version check off."""

import json
import os
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median, quantiles

import httpx
from playwright.sync_api import Browser, Page

from benchmarks.conversations import conversations
from benchmarks.timing import CACHED, VIEWPORT, key_to_paint, seconds, settled, typical, wait_for_text
from tests.support import free_port, wait_for

_QUIET = {"COLLECT_ANALYTICS": "0", "LATEST_VERSION_CHECK": "0", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
_EMAIL = "benchmark@example.com"
_CONFIG = """<View>
<Paragraphs name="chat" value="$messages" layout="dialogue" nameKey="role" textKey="content"/>
<Choices name="fix" toName="chat">
<Choice value="present"/><Choice value="absent"/><Choice value="not observable"/>
</Choices></View>"""


@contextmanager
def running(program: str, folder: Path, secret: str) -> Iterator[httpx.Client]:
    port = free_port()
    command = [
        program,
        "start",
        "--no-browser",
        "--internal-host",
        "127.0.0.1",
        "--port",
        str(port),
        "--data-dir",
        folder,
    ]
    command += [
        "--username",
        _EMAIL,
        "--password",
        secret,
        "--user-token",
        secret,
        "--enable-legacy-api-token",
    ]
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Token {secret}"}, timeout=600
    )

    def is_up() -> bool:
        with suppress(httpx.TransportError):
            return client.get("/health").is_success
        return False

    with subprocess.Popen(
        command, env=os.environ | _QUIET | CACHED, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            wait_for(is_up, 300)
            yield client
        finally:
            process.kill()


def time_moving(client: httpx.Client, count: int) -> tuple[int, dict[str, float]]:
    """Imports into a new project and exports it. Returns the project too."""
    tasks = json.dumps([{"data": {"messages": one["messages"]}} for one in conversations(count)])
    made = client.post("/api/projects", json={"title": "Timing", "label_config": _CONFIG})
    project, as_json = made.raise_for_status().json()["id"], {"Content-Type": "application/json"}
    export = f"/api/projects/{project}/export?exportType=JSON&download_all_tasks=true"
    return project, {
        "Import": seconds(
            lambda: client.post(
                f"/api/projects/{project}/import", content=tasks, headers=as_json
            ).raise_for_status()
        ),
        "Export traces": seconds(lambda: client.get(export).raise_for_status()),
    }


def _containing(word: str) -> dict:
    rule = {"filter": "filter:tasks:data.messages", "operator": "contains", "type": "String", "value": word}
    return {"filters": {"conjunction": "and", "items": [rule]}}


def measure(program: str, folder: Path, browser: Browser, count: int) -> Iterator[tuple[str, float]]:
    secret, starts = secrets.token_hex(16), []
    for _ in range(4):
        began = time.perf_counter()
        with running(program, folder, secret):
            starts.append(time.perf_counter() - began)
    yield "Start again", median(starts[1:])
    with running(program, folder, secret) as client:
        project, _ = time_moving(client, count)

        def search(attempt: int) -> None:
            asked = {
                "project": project,
                "page_size": 30,
                "query": json.dumps(_containing(f"ref{500 + attempt}x")),
            }
            assert client.get("/api/tasks", params=asked).json()["total"] == 1

        yield "Search over HTTP", typical(search)
        # The browser can resolve no name, so the page's help widgets and fonts are not fetched.
        with closing(browser.new_page(base_url=str(client.base_url), viewport=VIEWPORT)) as page:
            page.goto("/user/login/")
            page.fill("#email", _EMAIL)
            page.fill("#password", secret)
            page.keyboard.press("Enter")
            page.wait_for_url(lambda url: "login" not in url)
            yield from _time_pages(page, client, project)


def _time_pages(page: Page, client: httpx.Client, project: int) -> Iterator[tuple[str, float]]:
    def load_list(_: int) -> None:
        page.goto(f"/projects/{project}/data", wait_until="commit")
        wait_for_text(page, "body", "ref0x")

    def open_trace(attempt: int) -> None:
        page.locator(".lsf-table-row").nth(attempt).dispatch_event("click")
        wait_for_text(page, ".lsf-main-view", f"ref{attempt}x")

    def search(attempt: int) -> None:
        page.keyboard.press("x")
        wait_for_text(page, ".lsf-table-row", f"ref{500 + attempt}x")

    def type_all_but_the_last_key(attempt: int) -> None:
        """A filter applies as it is typed, so what comes before must not match yet."""
        page.locator(".lsf-filterLine input").last.fill(f"ref{500 + attempt}q")
        page.wait_for_timeout(1000)
        page.keyboard.press("Shift+ArrowLeft")

    load_list(0)
    yield "Load the list", settled(page, load_list)
    yield "Open a trace", settled(page, open_trace)
    page.goto(f"/projects/{project}/data?labeling=1")
    times = key_to_paint(page, ".lsf-main-view", ["1", "Control+Enter"], 40)
    yield "Key to next item", median(times)
    yield "Key to next item, p95", quantiles(times, n=20)[-1]
    view = {"project": project, "data": {"title": "Search", **_containing("ref1x")}}
    tab = client.post("/api/dm/views", json=view).raise_for_status().json()["id"]
    page.goto(f"/projects/{project}/data?tab={tab}")
    page.get_by_role("button", name="Filters").click()
    yield "Search", settled(page, search, type_all_but_the_last_key)
