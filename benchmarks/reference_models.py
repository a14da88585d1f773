"""Runs a model with transformers in fp32. Has its own environment: see docs/benchmarks.md.

Reads {"model", "revision", "pairs"} on standard input, and prints each pair's entailment and token
count, and the seconds taken in length-sorted batches of eight.
"""

import json
import sys
import time

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BATCH = 8


def main() -> None:
    job = json.load(sys.stdin)
    pairs, where = job["pairs"], {"revision": job["revision"]}
    tokenizer = AutoTokenizer.from_pretrained(job["model"], **where)
    model = AutoModelForSequenceClassification.from_pretrained(
        job["model"], dtype=torch.float32, **where
    ).eval()
    classes = model.config.label2id
    contrast = [classes["entailment"], classes.get("contradiction", classes.get("not_entailment"))]
    tokens = [len(tokenizer(*pair).input_ids) for pair in pairs]
    order = sorted(range(len(pairs)), key=tokens.__getitem__)
    entailments = {}

    def run(indexes: list[int]) -> None:
        premises, hypotheses = ([pairs[index][side] for index in indexes] for side in (0, 1))
        batch = tokenizer(premises, hypotheses, padding=True, truncation="only_first", return_tensors="pt")
        with torch.inference_mode():
            found = model(**batch).logits[:, contrast].softmax(1)[:, 0].tolist()
        entailments.update(zip(indexes, found, strict=True))

    run(order[:BATCH])  # Warming up is not timed.
    started = time.perf_counter()
    for start in range(0, len(order), BATCH):
        run(order[start : start + BATCH])
    seconds = time.perf_counter() - started
    json.dump(
        {"entailments": [entailments[n] for n in range(len(pairs))], "tokens": tokens, "seconds": seconds},
        sys.stdout,
    )


if __name__ == "__main__":
    main()
