"""Content hashes. They are stored and exported, so what goes into one must never change."""

import hashlib
import json

canonical_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode


def content_hash(*parts: str) -> str:
    # The letter keeps a spreadsheet from reading an all-digit hash as a number.
    return "h" + hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
