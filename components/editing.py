"""What the forms for behaviors and for rubrics share."""

import re
from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple

import streamlit as st

from components import session
from tracejury.domain.definitions import Definitions
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.questions import QueueLimits, in_words
from tracejury.domain.scopes import SCOPE_NAMES
from tracejury.workflows.definitions import defining
from tracejury.workflows.workbench.drafts import is_provisional

Fields = dict[str, Any]

_MEANINGS = {
    False: "It means the same, so its labels carry over",
    True: "The meaning changed, so labels stay with the old version",
}


class Editor(NamedTuple):
    """What a form starts from. `base` is the save that `fields` came from.

    `labelled` are the dimensions with labels ("" for a behavior). `dimension` is the one being tried.
    """

    fields: Fields
    key: str
    base: int
    labelled: Container[str] = ()
    has_waiting_labels: bool = False
    dimension: str = ""

    @property
    def title(self) -> str:
        identifier = self.fields.get("id", "")
        return self.fields.get("name") or ("" if is_provisional(identifier) else in_words(identifier))


class Submission(NamedTuple):
    fields: Fields
    saves: bool
    earlier_labels_hold: bool


def scope_field(saved: Fields, key: str) -> Fields:
    names: dict[Any, str] = {"": "as the wording says, or else the whole conversation", **SCOPE_NAMES}
    scope = st.selectbox(
        "Which messages are judged",
        list(names),
        list(names).index(saved.get("scope") or ""),
        lambda one: names[one].capitalize(),
        key=f"{key}scope",
    )
    return {"scope": scope or None}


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
    for name, label in wording.items():
        limits[name] = st.slider(label, 0.0, 1.0, limits[name], key=f"{key}{name}")
    with st.container(horizontal=True):
        extras = {
            name: st.checkbox(label, saved.get(name, False), key=f"{key}{name}")
            for name, label in (
                ("read_system_prompt", "Judge the system prompt too"),
                ("read_reasoning", "Judge reasoning too"),
            )
        }
    return {"guidance": guidance, "examples": examples, "queue": limits} | extras


def meaning_field(editor: Editor, dimension: str) -> Fields:
    """Asked only where there are labels. It has no default, because either answer can be wrong."""
    if dimension not in editor.labelled:
        return {}
    answer = st.radio(
        "If you changed the wording",
        [False, True],
        None,
        _MEANINGS.__getitem__,
        key=f"meaning{editor.base}{dimension}",
    )
    return {"meaning_changed": answer}


def submit_row(editor: Editor, kind: str, more: Callable[[], object] = lambda: None) -> Submission | None:
    """Its `fields` are for the form to fill in."""
    holds = not editor.has_waiting_labels or st.checkbox(
        "The labels that I gave while drafting hold for this wording",
        True,
        key=f"{editor.key}holds",
        help="Untick this if you now mean something else. They then stay with the wordings that you gave "
        "them under, which are kept as earlier versions.",
    )
    with st.container(horizontal=True):
        tries = st.form_submit_button(
            "Try it", type="primary", icon=":material/play_arrow:", shortcut="Mod+Enter"
        )
        saves = st.form_submit_button(f"Save {kind}")
        more()
    return Submission({}, saves, holds) if tries or saves else None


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
