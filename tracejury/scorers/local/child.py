"""The model's process. Speaks JSON lines: a profile in, then token ids in and probabilities out."""

import base64
import json
import os
import queue
import sys
import threading
from collections.abc import Iterator
from typing import Any, TextIO

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.profiles import ScorerProfile
from tracejury.scorers.local import devices, runtime
from tracejury.scorers.local.checkpoint import fetch
from tracejury.scorers.local.model import Reading


def _as_json(reading: Reading) -> tuple[float, str]:
    return reading.entailment, base64.b64encode(reading.states.astype("<f2").tobytes()).decode()


def _listen(inbox: "queue.Queue[str]") -> None:
    """The pipe closes however the parent ends, even by kill -9, and this process goes with it."""
    for line in sys.stdin:
        inbox.put(line)
    os._exit(0)


def _serve(inbox: "queue.Queue[str]", replies: TextIO) -> None:
    def send(**message: Any) -> None:
        print(json.dumps(message), file=replies, flush=True)

    try:
        profile = ScorerProfile.model_validate_json(inbox.get())
        runtime.chosen()  # With nothing to run it, the model is not worth downloading.
        folder = fetch(profile, lambda done, total: send(downloaded=done, total=total))
        send(loading=str(folder))
        model, device = devices.load(folder)
        send(streams=model.streams, device=device)
        begun: queue.Queue[Iterator[Reading]] = queue.Queue()

        def begin_each() -> None:
            while True:
                begun.put(model.read(json.loads(inbox.get())))

        threading.Thread(target=begin_each, daemon=True).start()
        while True:
            send(passes=[_as_json(reading) for reading in begun.get()])
    except TraceJuryError as error:
        send(error=str(error))
    except ImportError as error:
        send(error=f"The model needs a package that cannot be loaded ({error}). Install TraceJury again.")
    except Exception as error:
        send(error=f"The model failed ({error}). If its files are damaged, delete them and try again.")


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # Pages and labeling come first.
    # Libraries that print must not corrupt the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    inbox: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()
    _serve(inbox, replies)
    os._exit(1)


if __name__ == "__main__":
    main()
