"""What the forms for behaviors, choices and rubrics share."""

import re
from collections.abc import Callable, Container
from typing import Any, NamedTuple

import streamlit as st

from components import form_values, session
from components.form_values import FormValues
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.form_errors import label_of
from tracejury.domain.questions import QueueLimits, Wording, in_words
from tracejury.domain.scopes import SCOPE_NAMES
from tracejury.workflows.workbench.drafts import is_provisional

Fields = dict[str, Any]

_MEANINGS = {
    False: "It means the same, so its labels carry over",
    True: "The meaning changed, so labels stay with the old version",
}


class Editor(NamedTuple):
    """`labelled` are the dimensions with labels ("" for a behavior). `dimension` is the one being tried."""

    values: FormValues
    labelled: Container[str] = ()
    has_waiting_labels: bool = False
    dimension: str = ""

    @property
    def whole(self) -> "FormPart":
        return FormPart(self.values, self.values.fields)


class FormPart(NamedTuple):
    """The boxes for a definition's own fields, or for one dimension's. They start from `saved`."""

    values: FormValues
    saved: Fields
    prefix: str = ""

    def box(self, name: str, start: Any) -> dict[str, Any]:
        return self.values.widget(self.prefix + name, start)

    def field(self, name: str, default: Any = "") -> dict[str, Any]:
        """For a box that shows a field as it is stored."""
        return self.box(name, self.saved.get(name, default))

    def slider(self, name: str, start: Any) -> dict[str, Any]:
        """With a default, because a slider whose code loads during a rerun starts from it, and sends it."""
        box = self.box(name, start)
        return box | {"value": st.session_state[box["key"]]}

    @property
    def name(self) -> str:
        """Empty if nobody has given it one, so that its title can follow its wording."""
        identifier = self.saved.get("id", "")
        is_unnamed = self.saved.get("name_from_wording") or is_provisional(identifier)
        return self.saved.get("name") or ("" if is_unnamed else in_words(identifier))


class Submission(NamedTuple):
    saves: bool
    earlier_labels_hold: bool


Form = Callable[[Editor], Callable[[], Fields]]
"""Draws the boxes, and returns what reads them as a definition's fields or refuses them."""


def name_fields(part: FormPart, label: str) -> Fields:
    name = st.text_input(label, placeholder="Optional", **part.box("name", part.name))
    return {"name": name, "name_from_wording": not name.strip()}


def scope_field(part: FormPart, usual: str = "the whole conversation", *, by_wording: bool = True) -> Fields:
    unset = f"as the wording says, or else {usual}" if by_wording else f"as usual, {usual}"
    names: dict[Any, str] = {"": unset, **SCOPE_NAMES}
    scope = st.selectbox(
        "Which messages are judged",
        list(names),
        format_func=lambda scope: names[scope].capitalize(),
        **part.box("scope", part.saved.get("scope") or ""),
    )
    return {"scope": scope or None}


def reviewer_fields(part: FormPart, shape: type[Wording], example: str) -> Fields:
    """`examples` comes back as typed; `with_examples` reads it on saving."""
    guidance = st.text_area("Guidance for reviewers", height=68, **part.field("guidance"))
    pinned = pairs_as_text((example["label"], example["text"]) for example in part.saved.get("examples", ()))
    examples = st.text_area(
        "Pinned examples, one a line",
        height=68,
        placeholder=example,
        **part.box("examples", pinned),
    )
    limits = QueueLimits(**part.saved.get("queue", {})).model_dump()
    for name, label in shape.limit_labels.items():
        limits[name] = st.slider(label, 0.0, 1.0, **part.slider(name, limits[name]))
    with st.container(horizontal=True):
        extras = {
            name: st.checkbox(label_of(name), **part.field(name, False))
            for name in ("read_system_prompt", "read_reasoning")
        }
    return {"guidance": guidance, "examples": examples, "queue": limits} | extras


def datasets_field(part: FormPart) -> Fields:
    """Not shown while there is nothing to choose between."""
    saved = list(part.saved.get("datasets", ()))
    names = [dataset.name for dataset in session.context().datasets()]
    if len(names) < 2 and not saved:
        return {}
    box = part.box("datasets", saved)
    chosen = st.multiselect(
        label_of("datasets"),
        list(dict.fromkeys([*names, *saved, *st.session_state[box["key"]]])),
        placeholder="Any dataset",
        accept_new_options=True,
        help="Elsewhere it is then not scored, queued or reported, unless someone asks for it by name. "
        "Type a name with a star, such as `airline-*`, to take in datasets that come later.",
        **box,
    )
    return {"datasets": chosen}


def meaning_field(editor: Editor, dimension: str) -> Fields:
    """Asked only where there are labels. It has no default, because either answer can be wrong."""
    if dimension not in editor.labelled:
        return {}
    answer = st.radio(
        "If you changed the wording",
        [False, True],
        None,
        _MEANINGS.__getitem__,
        key=f"meaning{editor.values.key}{editor.values.base}{dimension}",
        persist_state="session",
    )
    return {"meaning_changed": answer}


def submit_row(editor: Editor, kind: str) -> Submission | None:
    holds = not editor.has_waiting_labels or st.checkbox(
        "The labels that I gave while drafting hold for this wording",
        True,
        key=f"holds{editor.values.key}{editor.values.base}",
        persist_state="session",
        help="Untick this if you now mean something else. They then stay with the wordings that you gave "
        "them under, which are kept as earlier versions.",
    )
    with st.container(horizontal=True):
        tries = st.button("Try it", type="primary", icon=":material/play_arrow:", shortcut="Mod+Enter")
        saves = st.button(f"Save {kind}")
        if editor.values.is_edited and st.button("Undo these edits", type="tertiary", icon=":material/undo:"):
            form_values.discard()
            st.rerun()
    return Submission(saves, holds) if tries or saves else None


def pairs_as_text(pairs: Any) -> str:
    """Further lines of one entry are indented."""
    return "\n".join(f"{name}: {text}".replace("\n", "\n  ") for name, text in pairs)


def parse_pairs(text: str, place: str, example: str) -> list[tuple[str, str]]:
    pairs = []
    for entry in filter(str.strip, re.split(r"\n(?!  )", text)):
        name, colon, rest = entry.replace("\n  ", "\n").partition(":")
        if not colon:
            raise TraceJuryError(f"{place}: “{entry[:60]}” has no colon. Write each line like “{example}”.")
        pairs.append((name.strip(), rest.strip()))
    return pairs


def with_examples(fields: Fields, place: str = "") -> Fields:
    pairs = parse_pairs(fields["examples"], f"{place}Pinned examples", "label: text")
    return fields | {"examples": [{"label": label, "text": text} for label, text in pairs]}
