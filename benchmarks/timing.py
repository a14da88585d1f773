"""Stopwatches, the same for us and for the peer."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.conversations import MARKER
from tests.support import TRACEJURY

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


def command_seconds(workspace: Path, *arguments: object) -> float:
    line = [*TRACEJURY, "--workspace", workspace, *arguments]
    return seconds(
        lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    )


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
