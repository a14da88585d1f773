"""Generated conversations for timing: six messages and about 1.6 kB each."""

import random
from collections.abc import Iterator
from itertools import accumulate

_dice = random.Random(0)
WORDS = ["".join(_dice.choices("abcdefghijklmnopqrstuvwxyz", k=_dice.randint(2, 9))) for _ in range(5000)]
_CUMULATIVE = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
MARKER = r"ref\d+x"
"""Matches the word that opens a conversation and tells it from the others."""


def conversations(count: int, seed: int = 0) -> Iterator[dict]:
    dice = random.Random(count + seed)
    for number in range(count):
        words = dice.choices(WORDS, cum_weights=_CUMULATIVE, k=216)
        texts = [" ".join(words[start : start + 36]) for start in range(0, 216, 36)]
        texts[0] = f"ref{number}x {texts[0]}"
        messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
        yield {"id": f"c{number}", "messages": messages}
