"""The parent's side of the model process: starts it, and takes turns at it."""

import base64
import json
import math
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import LRUCache

from tracejury.domain import memos
from tracejury.domain.errors import ScorerUnavailableError
from tracejury.domain.profiles import ScorerProfile
from tracejury.domain.results import ScorerStatus
from tracejury.scorers.local.checkpoint import load_tokenizer

Tokens = tuple[int, ...]

_IDLE = ScorerStatus("idle", "The model starts when it is first needed.")
_LOADING = ScorerStatus("loading", "Loading the model")
# About a second's work, which is how long an urgent caller waits for its turn.
_BATCH_TOKENS_A_STREAM = 600
# After this long a run gets one batch, so it keeps about a fifth of the model under steady urgent calls.
_PATIENCE_SECONDS = 4
_REMEMBERED_PASSES = 4096


class Pass(NamedTuple):
    """What the model makes of one sequence. `states` are two vectors of 16-bit floats."""

    entailment: float
    states: bytes

    @property
    def first_token(self) -> bytes:
        return self.states[: len(self.states) // 2]

    @property
    def hypothesis(self) -> bytes:
        """The mean of its tokens, which have read the premise. A few labels teach most from this."""
        return self.states[len(self.states) // 2 :]

    @property
    def log_odds(self) -> float:
        share = min(max(self.entailment, 1e-9), 1 - 1e-9)
        return math.log(share / (1 - share))


class ModelProcess:
    def __init__(self, profile: ScorerProfile) -> None:
        self.status = _IDLE
        self._profile = profile
        self._child: subprocess.Popen[str] | None = None
        self._streams = 1
        self._turns = threading.Condition()
        self._busy = False
        self._urgent_callers = 0
        self._last_read = threading.Event()
        self._last_read.set()
        self._tokenizer: Any = None
        self._remembered = LRUCache[Tokens, Pass](_REMEMBERED_PASSES)
        memos.register(self, ModelProcess._forget)

    def encoder(self) -> Callable[[str], Tokens]:
        """Block until the model is loaded, and return its way from text to tokens."""
        if not self._is_ready():
            with self._turn(urgent=True):
                self._start()
        encode = self._tokenizer.encode
        # A "[SEP]" typed in a trace stays text, and cannot end the passage.
        return lambda text: tuple(encode(text, add_special_tokens=False, encode_special_tokens=True).ids)

    def entail(self, sequences: Iterable[Tokens], *, urgent: bool) -> dict[Tokens, Pass]:
        """One pass for each distinct sequence. Text that comes again, as stock replies do, is run once."""
        wanted = set(sequences)
        with self._turns:
            passes = {one: known for one in wanted if (known := self._remembered.get(one))}
        with self.precedence(urgent):
            for batch in self._batches(sorted(wanted - passes.keys(), key=len, reverse=True)):
                passes.update(zip(batch, self._run(batch, urgent), strict=True))
        with self._turns:
            self._remembered.update(passes)
        return passes

    def close(self) -> None:
        child, self._child, self.status = self._child, None, _IDLE
        if child:
            child.kill()
            with suppress(OSError), child:  # Leaving the block closes the pipes and waits.
                pass

    def _forget(self) -> None:
        with self._turns:
            self._remembered.clear()

    def _run(self, batch: list[Tokens], urgent: bool) -> list[Pass]:
        """A turn lasts only while sending, so that several callers' small batches keep every core busy.

        Replies come in the order sent, and each caller reads its own once the one before has been read.
        """
        with self._turn(urgent):
            self._start()
            self._send(json.dumps(batch))
            child, earlier_read = self._child, self._last_read
            self._last_read = read = threading.Event()
        try:
            earlier_read.wait()
            return [Pass(chance, base64.b64decode(state)) for chance, state in _receive(child)["passes"]]
        except BaseException as error:
            if self._child is child:
                self._give_up(error)
            raise
        finally:
            read.set()

    def _give_up(self, error: BaseException) -> None:
        self.close()  # An unread reply would be taken for the answer to the next batch.
        if isinstance(error, ScorerUnavailableError):
            self.status = ScorerStatus("unavailable", str(error))

    def _batches(self, sequences: list[Tokens]) -> Iterator[list[Tokens]]:
        batch: list[Tokens] = []
        for sequence in sequences:
            batch.append(sequence)
            keeps_streams_even = len(batch) % self._streams == 0
            if keeps_streams_even and sum(map(len, batch)) >= _BATCH_TOKENS_A_STREAM * self._streams:
                yield batch
                batch = []
        if batch:
            yield batch

    @contextmanager
    def precedence(self, urgent: bool) -> Iterator[None]:
        """While an urgent caller has it, the other kind gets a turn only now and then."""
        with self._turns:
            self._urgent_callers += urgent
        try:
            yield
        finally:
            with self._turns:
                self._urgent_callers -= urgent
                self._turns.notify_all()

    @contextmanager
    def _turn(self, urgent: bool) -> Iterator[None]:
        with self._turns:
            self._turns.wait_for(lambda: urgent or not self._urgent_callers, _PATIENCE_SECONDS)
            self._turns.wait_for(lambda: not self._busy)
            self._busy = True
        try:
            yield
        except BaseException as error:
            self._give_up(error)
            raise
        finally:
            with self._turns:
                self._busy = False
                self._turns.notify_all()

    def _is_ready(self) -> bool:
        child = self._child
        return self.status.state == "ready" and child is not None and child.poll() is None

    def _start(self) -> None:
        if self._is_ready():
            return
        self.close()
        self.status = _LOADING
        # Not multiprocessing: its spawn re-runs __main__, which is a page or the user's own script.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "tracejury.scorers.local.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            # Ctrl-C is for the parent to handle. In a session of its own, Linux would ignore its niceness.
            process_group=0,
            env=os.environ | _child_environment(),
        )
        self._send(json.dumps(self._profile.model_dump()))
        while "streams" not in (message := _receive(self._child)):
            if "loading" in message:  # The tokenizer is read while the child loads its graph.
                self.status = _LOADING
                self._tokenizer = self._tokenizer or load_tokenizer(Path(message["loading"]))
            elif total := message["total"]:
                done = message["downloaded"]
                text = f"Downloading the model, once: {done / 1e6:.0f} of {total / 1e6:.0f} MB"
                self.status = ScorerStatus("downloading", text, min(1, done / total))
        where = "" if message["device"] == "CPU" else ", on the GPU"
        self._streams, self.status = message["streams"], ScorerStatus("ready", f"The model is ready{where}.")

    def _send(self, line: str) -> None:
        child = self._child
        with suppress(OSError, ValueError):  # The read that follows reports a dead child.
            if child and child.stdin:
                print(line, file=child.stdin, flush=True)


def _receive(child: "subprocess.Popen[str] | None") -> dict[str, Any]:
    line = ""
    with suppress(OSError, ValueError):
        line = child.stdout.readline() if child and child.stdout else ""
    if not line.endswith("\n"):
        raise ScorerUnavailableError(
            "The model's process ended unexpectedly. It needs about 2 GB of free memory. "
            "Try again: finished results are kept."
        )
    message: dict[str, Any] = json.loads(line)
    if "error" in message:
        raise ScorerUnavailableError(message["error"])
    return message


def _child_environment() -> dict[str, str]:
    package_parent = str(Path(__file__).parents[3])
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [package_parent, os.environ.get("PYTHONPATH")])),
        "HF_HUB_VERBOSITY": "error",
        # Makes glibc give back the buffers that each longer sequence outgrows: 350 MB less at the peak.
        "MALLOC_MMAP_THRESHOLD_": str(2**20),
    }
