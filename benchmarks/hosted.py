"""Throughput against a loopback service with 200 ms of latency, and whether its 429 is obeyed."""

import multiprocessing
import tempfile
import time
from multiprocessing.connection import Connection

import click

from benchmarks.conversations import conversations
from benchmarks.timing import seconds
from tests.services import Services
from tests.support import add, define, run
from tracejury.workflows.opening import open_workspace

LATENCY, CONNECTIONS, WAIT_SECONDS = 0.2, 32, 2


def serve(pipe: Connection, limit_at: int | None) -> None:
    """In a process of its own, so that the service does not share our interpreter."""
    limited_at = []

    def limit(seen):
        if limit_at and not limited_at and len(services.seen) >= limit_at:
            limited_at.append(time.monotonic())
            return 429, {}, {"Retry-After": WAIT_SECONDS}
        return None

    with Services(LATENCY) as services:
        services.intercept = limit
        pipe.send(services.url)
        pipe.recv()
        # Requests already on their way in the first 50 ms are not counted against the client.
        early = [one for one in services.seen for at in limited_at if 0.05 < one.at - at < WAIT_SECONDS]
        pipe.send((len(services.seen), len(early)))


def measure(traces: int, limit_at: int | None) -> tuple[float, int, int]:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve, args=(theirs, limit_at), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        context = open_workspace(folder)
        add(context, *conversations(traces))
        scorer = {
            "name": "s",
            "kind": "span01",
            "model": "span-01-pro",
            "base_url": ours.recv(),
            "concurrency": CONNECTIONS,
        }
        define(
            context,
            behaviors=[{"id": f"b{n}", "definition": f"Topic {n} comes up."} for n in range(5)],
            scorers=[scorer],
        )
        finished = []
        taken = seconds(lambda: finished.append(run(context)))
        assert finished[0].answered == 5 * traces
        context.close()
    ours.send("over")
    return taken, *ours.recv()


@click.command(help=__doc__)
@click.option("--traces", default=4000)
def main(traces: int) -> None:
    taken, requests, _ = measure(traces, None)
    ideal = CONNECTIONS / LATENCY
    print(
        f"{requests / taken:.1f} requests a second, {requests / taken / ideal:.1%} of the ideal {ideal:.0f}"
    )
    _, requests, early = measure(600, 200)
    print(
        f"With one 429 and Retry-After {WAIT_SECONDS}: {requests} requests for 600 traces, "
        f"{early} of them during the wait"
    )


if __name__ == "__main__":
    main()
