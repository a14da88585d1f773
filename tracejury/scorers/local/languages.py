"""Tells which language a trace is in, and so which model can read it."""

import re
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from tracejury.domain import memos
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.results import Answer, Declined, Result
from tracejury.scorers.local.checkpoint import Source

ENGLISH = "en"
MULTILINGUAL = Source(
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7", "b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
)
MULTILINGUAL_LEAN = 0.75

# The default model reads these better than the multilingual one does, though less surely than English.
ALSO_READ = {
    "de": "German", "es": "Spanish", "fr": "French", "it": "Italian", "ja": "Japanese", "pt": "Portuguese",
    "ru": "Russian", "zh": "Chinese",
}  # fmt: skip
# The rest of those that the multilingual model was trained on.
READ_BY_MULTILINGUAL = {
    "ar": "Arabic", "bg": "Bulgarian", "bn": "Bengali", "el": "Greek", "fa": "Persian", "he": "Hebrew",
    "hi": "Hindi", "id": "Indonesian", "ko": "Korean", "mr": "Marathi", "nl": "Dutch", "pl": "Polish",
    "ps": "Pashto", "sv": "Swedish", "sw": "Swahili", "ta": "Tamil", "th": "Thai", "tr": "Turkish",
    "uk": "Ukrainian", "ur": "Urdu", "vi": "Vietnamese",
}  # fmt: skip
READABLE = (ENGLISH, *ALSO_READ, *READ_BY_MULTILINGUAL)
# Short text is often taken for a near relative.
_RELATIVES = {
    "wuu": "zh", "yue": "zh", "arz": "ar", "ary": "ar", "ms": "id", "ext": "es", "an": "es", "gl": "pt",
    "vec": "it", "lij": "it", "gcf": "fr", "gcr": "fr", "wa": "fr", "hbo": "he", "grc": "el",
    # No language at all, as in code and numbers; and Nigerian Pidgin.
    "zxx": ENGLISH, "pcm": ENGLISH,
}  # fmt: skip

_SAMPLE_CHARACTERS, _MOST_SAMPLES = 400, 12
# Short English such as "jerk" or "Palo Alto" looks like other languages, but never this unlike English.
_NOT_ENGLISH = 0.002
_FOREIGN_SHARE = 0.3
_TRUST = {True: 0.8, False: 0.55}  # By whether the default model reads it.
_LOADING = threading.Lock()
# Common in English, and words of no other large language.
_ENGLISH_WORDS = re.compile(
    r"\b(?:the|you|your|and|that|this|with|what|which|when|where|how|would|could|should|there|they|about"
    r"|please|thanks?|yes|need|from|any|it|i'm|i am|i want|i will|is there|can i|do i)\b",
    re.I,
)
_CHARACTERS_A_WORD = 80


def language_of(texts: Iterable[str]) -> str:
    """An ISO 639 code. It is English unless a good part of the text is clearly something else."""
    samples = [text[:_SAMPLE_CHARACTERS] for text in texts if text.strip()]
    sizes: Counter[str] = Counter()
    for sample in samples[:: len(samples) // _MOST_SAMPLES + 1]:
        sizes[_identify(sample)] += len(sample.encode(errors="replace"))
    english = sizes.pop(ENGLISH, 0)
    is_foreign = sizes and sizes.total() >= _FOREIGN_SHARE * (english + sizes.total())
    return sizes.most_common(1)[0][0] if is_foreign else ENGLISH


def is_plainly_english(texts: Iterable[str]) -> bool:
    """Many times quicker than `language_of`. False says nothing."""
    text = " ".join(text[:_SAMPLE_CHARACTERS] for text in texts)
    is_latin = len(text.encode(errors="replace")) <= 1.1 * len(text)
    return is_latin and len(_ENGLISH_WORDS.findall(text)) * _CHARACTERS_A_WORD >= len(text)


def hardest(*languages: str) -> str:
    return max(languages, key=lambda one: [*READABLE, one].index(one))


def less_sure(result: Result, language: str) -> Result:
    """Moves a result towards "cannot tell" by about the share that is wrong in such languages."""
    trust = _TRUST[language in ALSO_READ]
    name = ALSO_READ.get(language) or READ_BY_MULTILINGUAL[language]
    value = result.value
    if isinstance(value, Answer) and value.probabilities:
        present, absent, unknown = (trust * p for p in value.probabilities.values())
        value = presence_answer(present + (1 - trust) / 2, absent + (1 - trust) / 2, unknown)
    elif isinstance(value, Answer) and value.confidence:
        value = replace(value, confidence=value.confidence * trust)
    return replace(
        result, value=value, findings=(*result.findings, f"Read as {name}, less surely than English.")
    )


def unsupported(language: str, model: str) -> Result:
    why = f"Unsupported language (it looks like “{language}”). The local model cannot read it."
    return Result(Declined("language", why), model, response={"language": language})


@memos.forgettable
@lru_cache(maxsize=1024)
def _identify(sample: str) -> str:
    ranked = identifier().rank(sample)
    likeliest = _RELATIVES.get(ranked[0][0], ranked[0][0])
    return likeliest if dict(ranked)[ENGLISH] < _NOT_ENGLISH else ENGLISH


def identifier() -> Any:
    with _LOADING:
        return _load()


@cache
def _load() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
