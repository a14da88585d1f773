"""Form fields that behaviors and rubric dimensions share."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import streamlit as st

from components import markup, session
from tracejury.domain.definitions import Definitions
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.questions import QuestionKey, QueueLimits
from tracejury.domain.scopes import SCOPE_NAMES
from tracejury.workflows import catalog, defining

Fields = dict[str, Any]


def scope_field(saved: Fields, key: str) -> Fields:
    options = [None, *SCOPE_NAMES]
    scope = st.selectbox(
        "Which messages are judged",
        options,
        options.index(saved.get("scope")),
        lambda one: (
            SCOPE_NAMES[one].capitalize() if one else "As the wording says, or else the whole conversation"
        ),
        key=f"{key}scope",
    )
    return {"scope": scope}


def reviewer_fields(saved: Fields, key: str, *, is_dimension: bool) -> Fields:
    """`examples` comes back as typed; `parse_pairs` reads it on saving."""
    guidance = st.text_area(
        "Guidance for reviewers", saved.get("guidance", ""), height=68, key=f"{key}guidance"
    )
    examples = st.text_area(
        "Pinned examples, one a line",
        pairs_as_text((one["label"], one["text"]) for one in saved.get("examples", ())),
        height=68,
        placeholder="5: Happy to help with that." if is_dimension else "present: That did it, thanks!",
        key=f"{key}examples",
    )
    limits = QueueLimits(**saved.get("queue", {})).model_dump()
    wording = (
        {"confidence": "Queue when confidence is under"}
        if is_dimension
        else {
            "not_observable": "Queue when not observable reaches",
            "certainty": "Queue when no outcome reaches",
        }
    )
    for column, (name, label) in zip(st.columns(2), wording.items(), strict=False):
        limits[name] = column.slider(label, 0.0, 1.0, limits[name], key=f"{key}{name}")
    with st.container(horizontal=True):
        extras = {
            name: st.checkbox(label, saved.get(name, False), key=f"{key}{name}")
            for name, label in (
                ("read_system_prompt", "Judge the system prompt too"),
                ("read_reasoning", "Judge reasoning too"),
            )
        }
    return {"guidance": guidance, "examples": examples, "queue": limits} | extras


def meaning_field(key: str) -> bool:
    same = st.checkbox("My new wording means the same, so labels carry over", key=f"{key}same")
    st.caption(
        "New wording makes a version, to be scored again. Unless you tick this, labels stay with the old one."
    )
    return not same


def pairs_as_text(pairs: Any) -> str:
    """Further lines of one entry are indented."""
    return "\n".join(f"{name}: {text}".replace("\n", "\n  ") for name, text in pairs)


def parse_pairs(text: str, example: str) -> list[tuple[str, str]]:
    pairs = []
    for entry in filter(str.strip, re.split(r"\n(?!  )", text)):
        name, colon, rest = entry.replace("\n  ", "\n").partition(":")
        if not colon:
            raise TraceJuryError(f"“{entry[:60]}” has no colon. Write each line like “{example}”.")
        pairs.append((name.strip(), rest.strip()))
    return pairs


def with_examples(fields: Fields) -> Fields:
    pairs = parse_pairs(fields["examples"], "label: text")
    return fields | {"examples": [{"label": label, "text": text} for label, text in pairs]}


def form_key(name: str) -> str:
    """Changes with each reset, so that widgets show what is stored and not what was typed before."""
    return f"{name}{st.session_state.get('saves', 0)}"


def reset_forms() -> None:
    st.session_state["saves"] = st.session_state.get("saves", 0) + 1


def save(fields: Mapping[str, Any]) -> None:
    (change,) = defining.define(session.context(), Definitions.parse(fields))
    reset_forms()
    session.flash(f"{change} Score it on the Overview page." if change.change == "created" else str(change))


def show_versions(keys: list[QuestionKey]) -> None:
    rows = [
        (
            f"{key.id} {number}" if key.rubric else str(number),
            version.wording.text,
            f"{version.author}, {markup.minute(version.created_at)}",
            version.hash + " (current)" * version.is_current,
        )
        for key in keys
        for number, version in enumerate(catalog.history(session.context(), key), start=1)
    ]
    with st.expander("Versions"):
        markup.show("table", ["Version", "Wording", "Saved by", "Hash in exports"], rows)


def definitions_upload() -> None:
    with st.expander("Load from a file"):
        file = st.file_uploader(
            "Behaviors and rubrics, as JSON or YAML, or an Azure rubric", max_upload_size=1
        )
        if file and st.button("Load"):
            with session.refusals_shown():
                changes = defining.define(
                    session.context(), defining.read_definitions(file, Path(file.name).stem)
                )
                session.flash("\n".join(map(str, changes)))
                st.rerun()
