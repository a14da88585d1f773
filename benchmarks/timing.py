"""Stopwatches, the same for us and for the peer."""

import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.conversations import MARKER
from tests.support import TRACEJURY

VIEWPORT = {"width": 1400, "height": 900}
CACHED = {"PYTHONDONTWRITEBYTECODE": ""}

# From the key's own timestamp to the first frame after another conversation is in the document.
_WATCH = """([selector, marker, key]) => {
  const shown = () => document.querySelector(selector)?.textContent.match(marker)?.[0];
  window.painted = new Promise((resolve) => addEventListener("keydown", function pressed(event) {
    if (event.key !== key) return;
    removeEventListener("keydown", pressed, true);
    const before = shown();
    const observer = new MutationObserver(() => {
      if (!shown() || shown() === before) return;
      observer.disconnect();
      requestAnimationFrame(() => {
        const afterPaint = new MessageChannel();
        afterPaint.port1.onmessage = () => resolve(performance.now() - event.timeStamp);
        afterPaint.port2.postMessage(0);
      });
    });
    observer.observe(document.body, {subtree: true, childList: true, characterData: true});
  }, true));
}"""


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def start(workspace: Path, *arguments: object) -> subprocess.Popen:
    """With Python's bytecode cached, as it is after a program's first start."""
    line = [*TRACEJURY, "--workspace", workspace, *map(str, arguments)]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=os.environ | CACHED)


def command(workspace: Path, *arguments: object, dataset: str = "") -> bytes:
    process = start(workspace, *arguments, *["--dataset", dataset] * bool(dataset))
    printed, complaint = process.communicate()
    assert process.returncode == 0, complaint
    return printed


def settled(
    page: Page, action: Callable[[int], object], prepare: Callable[[int], object] = lambda attempt: None
) -> float:
    """The median of seven attempts. What comes before each is not timed, and has time to finish."""
    times = []
    for attempt in range(7):
        page.wait_for_timeout(500)
        prepare(attempt)
        page.wait_for_timeout(500)
        times.append(seconds(partial(action, attempt)))
    return median(times)


def typical(action: Callable[[int], object], times: int = 5) -> float:
    """The median over several attempts, each given its number."""
    return median(seconds(lambda attempt=attempt: action(attempt)) for attempt in range(times))


def wait_for_text(page: Page, selector: str, text: str) -> None:
    condition = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"
    page.wait_for_function(condition, arg=[selector, text])


def key_to_paint(page: Page, selector: str, keys: list[str], count: int = 60) -> list[float]:
    """Label items at a brisk pace, and time the last of each item's keys, in seconds."""
    times = []
    for _ in range(count):
        wait_for_text(page, selector, "ref")
        page.wait_for_timeout(500)
        page.evaluate(_WATCH, [selector, MARKER, keys[-1].rpartition("+")[2]])
        for key in keys[:-1]:
            page.keyboard.press(key)
            page.wait_for_timeout(100)
        page.keyboard.press(keys[-1])
        times.append(page.evaluate("window.painted") / 1000)
    return times
