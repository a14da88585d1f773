"""Reviewers who label through a server's desk routes, as the desk in a browser does."""

import random
import threading
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx

from tracejury.workflows import accounts

_AHEAD, _TOP_UP_AT = 12, 8


@dataclass
class Tally:
    """`confirmed` has each label's verdict by its id. Times are in seconds."""

    confirmed: dict = field(default_factory=dict)
    errors: list = field(default_factory=list)
    label_times: list = field(default_factory=list)
    top_up_times: list = field(default_factory=list)


@contextmanager
def labeling(context, server, dataset, *, reviewers=20, seconds_an_item=1.0):
    """They label until the block ends."""
    tally, stop = Tally(), threading.Event()
    invited = [
        accounts.add(context, f"reviewer {uuid.uuid4().hex[:6]}", "reviewer") for _ in range(reviewers)
    ]
    desks = [
        threading.Thread(
            target=_work, args=(server.url, one, dataset, seconds_an_item, random.Random(n), tally, stop)
        )
        for n, one in enumerate(invited)
    ]
    for desk in desks:
        desk.start()
    try:
        yield tally
    finally:
        stop.set()
        for desk in desks:
            desk.join()


def _work(url, invitation, dataset, seconds_an_item, dice, tally, stop):
    headers = {"Authorization": f"Bearer {invitation.token}"}

    def post(route, times, **body):
        started = time.perf_counter()
        response = client.post(route, json=body)
        times.append(time.perf_counter() - started)
        assert response.is_success, f"{route}: {response.text}"
        return response.json()

    ahead = []
    with httpx.Client(
        base_url=f"{url}/api/desk", headers=headers, trust_env=False, verify=False, timeout=90
    ) as client:
        while not stop.wait(dice.uniform(0.5, 1.5) * seconds_an_item):
            try:
                if ahead:
                    event = {
                        "id": uuid.uuid4().hex,
                        "type": "label",
                        "verdict": dice.choice(["present", "absent"]),
                    }
                    event |= {"reviewer": invitation.name, "subject": ahead.pop(0)["subject"]}
                    assert not (refused := post("/events", tally.label_times, events=[event])["refused"]), (
                        refused
                    )
                    tally.confirmed[event["id"]] = event["verdict"]
                want = _AHEAD - len(ahead) if len(ahead) <= _TOP_UP_AT else 0
                desk = {
                    "dataset": dataset,
                    "reviewer": invitation.name,
                    "have": [item["key"] for item in ahead],
                }
                reply = post("/items", tally.top_up_times, **desk, want=want, active=True)
                ahead = [item for item in ahead if item["key"] in reply["held"]] + reply["items"]
            except Exception as error:
                tally.errors.append(repr(error))
