"""The boxes that the rule form is made of. Each can be typed in, or filled from what the dataset has."""

from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from components import markup, session
from components.editing import FormPart
from tracejury.domain import filters
from tracejury.domain.rules import ANY_TOOL
from tracejury.workflows.workbench.tool_survey import ToolSurvey

_MOST_PILLS = 40


class Boxes:
    """What one form's boxes share. `unfilled` is the label of the first that must not stay empty.

    `unused` are the tools that they name and the dataset never calls.
    """

    def __init__(self) -> None:
        dataset = session.view().name
        self.survey = ToolSurvey(session.context(), dataset) if dataset else None
        self.unfilled = ""
        self.unused: list[str] = []

    def tools(
        self,
        part: FormPart,
        box: str,
        label: str,
        saved: Sequence[str],
        placeholder: str,
        *,
        as_pills: bool = False,
    ) -> tuple[str, ...]:
        typed = names(
            part,
            box,
            label,
            saved,
            sorted(self.survey.tools) if self.survey else [],
            placeholder=placeholder,
            help="Names with commas between them. In a name, * stands for any characters.",
            as_pills=as_pills,
        )
        if self.survey:
            self.unused += [name for name in typed if name not in self.unused and self.survey.lacks(name)]
        return typed

    def arguments_of(self, tools: tuple[str, ...]) -> dict[str, str]:
        return self.survey.arguments(tuple(name[:200] for name in tools[:50])) if self.survey else {}

    def needs(self, label: str) -> None:
        self.unfilled = self.unfilled or label


def choice(part: FormPart, box: str, label: str, options: Mapping[str, str], start: str) -> str:
    return str(st.selectbox(label, list(options), format_func=options.__getitem__, **part.box(box, start)))


def names(
    part: FormPart,
    box: str,
    label: str,
    saved: Sequence[str],
    offered: Sequence[str],
    *,
    placeholder: str,
    help: str | None = None,
    as_pills: bool = False,
) -> tuple[str, ...]:
    """A text box, because a list that takes new entries drops one that is typed and left without Enter."""
    start = ", ".join(saved)

    def with_picked(typed: str, picked: str) -> str:
        return ", ".join(filter(None, [typed.strip(" ,"), picked.replace(",", ANY_TOOL)]))

    if as_pills and len(offered) <= _MOST_PILLS:
        typed = st.text_input(label, placeholder=placeholder, help=help, **part.box(box, start))
        if offered:
            key, add = _picker(part, box, start, with_picked)

            def add_and_clear() -> None:
                add()
                st.session_state[key] = None

            st.pills(
                "Add one from this dataset",
                offered,
                format_func=markup.as_label,
                key=key,
                on_change=add_and_clear,
            )
    else:
        typed = text(part, box, label, start, offered, with_picked, placeholder=placeholder, help=help)
    if typed == start:  # A saved name may itself have a comma in it.
        return tuple(saved)
    return tuple(name.strip() for name in typed.split(",") if name.strip())


def arguments(part: FormPart, saved: str, examples: Mapping[str, str]) -> str:
    terms = [
        str(filters.equals(path, value) if value.strip() else filters.Condition(path, filters.HAS))
        for path, value in examples.items()
    ]
    return text(
        part,
        "arguments",
        "With these arguments",
        saved,
        terms,
        lambda typed, picked: f"{typed.strip()} {picked}".strip(),
        placeholder="Left empty: any",
        help="Terms as in a filter, all of which one call must meet: `cabin=business payment.amount>500 "
        'note~"a few words" -has:reason`. A dot reaches into an object, or into each item of a list.',
    )


def text(
    part: FormPart,
    box: str,
    label: str,
    start: str,
    offered: Sequence[str],
    with_picked: Callable[[str, str], str],
    *,
    placeholder: str,
    help: str | None = None,
) -> str:
    """`with_picked` makes the box's new text from its present one and what was picked beside it."""
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        typed = st.text_input(label, placeholder=placeholder, help=help, **part.box(box, start))
        if offered:
            key, add = _picker(part, box, start, with_picked)
            st.menu_button("Pick", offered, key=key, on_click=add, format_func=markup.as_label)
    return typed or ""


def _picker(
    part: FormPart, box: str, start: str, with_picked: Callable[[str, str], str]
) -> tuple[str, Callable[[], None]]:
    """A key for the widget that picks, and its callback."""
    name = part.prefix + box
    key = f"picked{part.values.key}{name}"

    def add() -> None:
        if picked := st.session_state[key]:
            part.values.enter(name, with_picked(part.values.value(name, start), picked))

    return key, add
