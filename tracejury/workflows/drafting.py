"""Drafts a rubric for the user to edit. Nothing is saved."""

import re
from collections.abc import Container
from functools import partial

from tracejury.assets import DATA_FOLDER
from tracejury.domain.definitions import Dimension, Rubric
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.written import new_identifier
from tracejury.formats.json_records import parse_json
from tracejury.store import traces
from tracejury.workflows import catalog, defining, services
from tracejury.workflows.asking import StoredLedger
from tracejury.workflows.context import Context

MAX_SOURCE_CHARACTERS = 50_000
_SAMPLE_TRACES, _MESSAGE_CHARACTERS, _MESSAGES_A_TRACE = 8, 400, 12
_PICKED = 5
_TASK = """Write a rubric for judging this assistant's final replies. Answer with JSON alone, in this form:
{"name": "...", "dimensions": [{"name": "...", "description": "The reply ...", "weight": 5,
"problems": ["The assistant ..."], "strengths": ["The assistant ..."],
"levels": {"1": "...", "3": "...", "5": "..."}}]}
Give three to six dimensions that do not overlap, with whole weights from 1 to 10.
Problems and strengths are short, concrete statements that can be checked by reading one reply."""


def draft_rubric(
    context: Context, *, description: str = "", system_prompt: str = "", dataset: str = "", writer: str = ""
) -> Rubric:
    """`writer` is a chat judge. With none, the closest dimensions of the starter library are picked."""
    if len(description) + len(system_prompt) > MAX_SOURCE_CHARACTERS:
        raise TraceJuryError(f"Give up to {MAX_SOURCE_CHARACTERS:,} characters to draft from.")
    sample = (
        traces.sample(context.database.connection, context.dataset(dataset).id, _SAMPLE_TRACES)
        if dataset
        else []
    )
    excerpts = [
        [
            f"{one.role}: {one.text[:_MESSAGE_CHARACTERS]}"
            for one in trace.messages
            if one.role != "system" and one.text
        ][-_MESSAGES_A_TRACE:]
        for trace in sample
    ]
    if not (description.strip() or system_prompt.strip() or excerpts):
        raise TraceJuryError("Give a description, a system prompt or a dataset to draft from.")
    taken = catalog.load(context).rubrics
    if not writer:
        text = " ".join([description, system_prompt, *(line for lines in excerpts for line in lines)])
        return Rubric(id=new_identifier("draft", taken), dimensions=_closest(text))

    sources = {"description": description, "system_prompt": system_prompt, "sample_conversations": excerpts}
    ledger, data = (
        StoredLedger(context, catalog.scorer(context, writer)),
        {name: value for name, value in sources.items() if value},
    )
    return services.write(ledger, _TASK, data, partial(_read_draft, taken))


def _read_draft(taken: Container[str], written: str) -> Rubric:
    fields = parse_json(written[written.find("{") : written.rfind("}") + 1])
    dimensions: dict[str, object] = {}
    for one in fields["dimensions"]:
        identifier = new_identifier(one.get("name") or one.get("id") or one["description"], dimensions)
        kept = {
            key: one.get(key) for key in ("name", "description", "weight", "problems", "strengths", "levels")
        }
        dimensions[identifier] = kept | {"id": identifier, "scope": "final_reply"}
    name = fields.get("name") or "Draft"
    return Rubric.parse(
        {"id": new_identifier(name, taken), "name": name, "dimensions": list(dimensions.values())}
    )


def _closest(text: str) -> tuple[Dimension, ...]:
    """By TF-IDF on the starts of words. The library's first three fill in when little matches."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

    def stems(passage: str) -> list[str]:
        return [
            word[:5] for word in re.findall(r"[a-z]{3,}", passage.lower()) if word not in ENGLISH_STOP_WORDS
        ]

    with (DATA_FOLDER / "starter_dimensions.yaml").open("rb") as file:
        library = defining.read_definitions(file).rubrics[0].dimensions
    vectorizer = TfidfVectorizer(analyzer=stems, sublinear_tf=True, max_df=0.4)
    matrix = vectorizer.fit_transform(f"{one.title} {one.description} {one.guidance}" for one in library)
    closeness = (matrix @ vectorizer.transform([text]).T).toarray().ravel()
    order = sorted(range(len(library)), key=lambda index: -closeness[index])
    return tuple(library[index] for rank, index in enumerate(order[:_PICKED]) if closeness[index] or rank < 3)
