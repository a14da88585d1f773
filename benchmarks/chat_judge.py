"""The chat judge against a real llama.cpp server: do its replies and logprobs become results?"""

import json
import subprocess
import tempfile
from collections import Counter
from contextlib import suppress

import click
import httpx
from sklearn.metrics import roc_auc_score

from tests.support import SHARED, add, define, free_port, rows, run, wait_for
from tracejury.workflows import catalog
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.scoring import services
from tracejury.workflows.scoring.asking import StoredLedger

TASKS = ("assistant_reports_failure", "user_is_abusive")


def is_up(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health").is_success
    return False


@click.command(help=__doc__)
@click.option("--llama-server", required=True, help="The program.")
@click.option("--gguf", required=True, help="A small instruction-tuned model.")
@click.option("--items", default=30, help="How many of each task.")
def main(llama_server: str, gguf: str, items: int) -> None:
    port = free_port()
    url, command = (
        f"http://127.0.0.1:{port}",
        [llama_server, "-m", gguf, "--host", "127.0.0.1", "--port", str(port)],
    )
    labelled = [json.loads(line) for line in (SHARED / "data" / "behaviors.jsonl").read_bytes().splitlines()]
    chosen = [[item for item in labelled if item["task"] == task][:items] for task in TASKS]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        try:
            wait_for(lambda: is_up(url))
            for task, some in zip(TASKS, chosen, strict=True):
                context = open_workspace(f"{folder}/{task}")
                judge = {
                    "name": "s",
                    "kind": "chat",
                    "base_url": f"{url}/v1",
                    "model": "small",
                    "concurrency": 1,
                    "top_logprobs": 20,
                }
                define(context, behaviors=[{"id": task, "definition": some[0]["behavior"]}], scorers=[judge])
                add(context, *({key: item[key] for key in ("id", "input", "output")} for item in some))
                finished, results = run(context), {row["trace_id"]: row for row in rows(context, "results")}
                pairs = [(item["label"] == "present", results[item["id"]]["p_present"]) for item in some]
                known = [pair for pair in pairs if pair[1] is not None]
                auroc = f"{roc_auc_score(*zip(*known, strict=True)):.2f}" if known else "none"
                print(
                    f"{task}: {len(known)} of {len(some)} with probabilities, "
                    f"AUROC {auroc}, {finished.seconds:.0f} s"
                )
                print("  ", dict(Counter(row["verdict"] or row["error"] for row in results.values())))
            print(
                "Writing:",
                services.write(
                    StoredLedger(context, catalog.scorer(context, "s")),
                    "Say this more politely, in one sentence.",
                    "Go away.",
                    str,
                )[:200],
            )
        finally:
            server.kill()


if __name__ == "__main__":
    main()
