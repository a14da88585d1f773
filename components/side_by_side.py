"""Reads a comparison's cases: side by side, one after another, or by Explain on those that moved."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import streamlit as st

from components import desk, explaining, markup, session, trace_labels
from tracejury.domain import marking
from tracejury.domain.alignment import Alignment
from tracejury.domain.columns import Ids
from tracejury.domain.results import Evidence, Result
from tracejury.workflows import catalog
from tracejury.workflows.datasets import browsing
from tracejury.workflows.exploring import notes
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.pairing import cases, changes, preferring, reading, regressions
from tracejury.workflows.pairing.cases import Cases, Pairing
from tracejury.workflows.pairing.preferring import Drawn
from tracejury.workflows.pairing.reading import OpenCase, Side
from tracejury.workflows.pairing.rows import Change

ALL = "all"
ROLES = ("Baseline", "New run")
_TRIAL_PARAMETERS = ("baseline_trace", "trace")


class CaseList(NamedTuple):
    """The cases to go through, by their numbers, and the `parameters` of the list's address.

    A case that has any of the `picks` opens at the trials which the first was about.
    """

    cases: Cases
    numbers: Ids
    parameters: dict[str, str]
    change: Change | None = None
    picks: Sequence[Drawn] = ()


def show(pairing: Pairing, row: str, moved: str) -> None:
    """The cases that rose or fell on a row, or with ALL or no row, every paired case."""
    context = session.context()
    change = changes.row_of(context, pairing, row) if row else None
    found = change.cases if change else cases.pair(context, pairing)
    if not change:
        show_lists(markup.url("compare", **pairing.link), "What changed", "All cases", [])
        show_case(CaseList(found, found.paired, pairing.link | {"moved": ALL}))
        return
    moved = ALL if moved == ALL else reading.checked_direction(change, moved)
    is_explaining = st.query_params.get("view") == "explain" and moved != ALL
    _show_row_lists(pairing, change, moved, is_explaining=is_explaining)
    if is_explaining:
        _show_explanation(pairing, change, moved)
        return
    numbers = found.paired if moved == ALL else change.listed(moved)
    if moved != ALL and (hidden := change.count(moved) - len(numbers)):
        markup.show("muted", f"Hidden until you have labelled the items open to you: {some(hidden, 'case')}.")
    show_case(CaseList(found, numbers, pairing.link | {"row": row, "moved": moved}, change))


def show_lists(
    back: str, back_to: str, title: str, lists: Sequence[tuple[str, str, bool]], change: Change | None = None
) -> None:
    st.html(markup.FOLDER / "side_by_side.css")
    markup.show("case_lists", back, back_to, title, lists, change)


def show_case(listed: CaseList) -> None:
    """The one that the address names, or else the first."""
    context, found = session.context(), listed.cases
    baseline_trace, trace = (st.query_params.get(name, "") for name in _TRIAL_PARAMETERS)
    numbers = _as_begun(listed)
    number = reading.find_case(context, found, st.query_params.get("case"), trace, baseline_trace)
    if number is None and not numbers.size:
        markup.notice("No case is in this list. Choose another above.")
        return
    number = int(numbers[0]) if number is None else number
    picks = [each for each in listed.picks if each.case == number]
    if picks and not (trace or baseline_trace):
        baseline_trace, trace = preferring.trace_ids(context, picks[0])
    opened = reading.open_case(
        context, found, number, listed.change, trace_id=trace, baseline_trace_id=baseline_trace
    )
    pair = _pair(opened, listed.parameters, picks) | _place(listed._replace(numbers=numbers), number)
    if subject := desk.show_sides(context, pair):
        _open_labels(opened, subject)


def aligned(
    key: str,
    alignment: Alignment,
    names: Sequence[str],
    evidence: Sequence[Mapping[str, Sequence[Evidence]]] = ({}, {}),
) -> dict[str, Any]:
    """What components/desk/aligned.js lays out: the page where they part, unless it has asked for another."""
    asked = desk.row_asked_for(key)
    page = alignment.page((alignment.shared if alignment.parting else 0) if asked is None else asked)
    runs = alignment.first, alignment.second
    sides = zip(runs, alignment.messages_in(page), marking.marks(alignment, page), evidence, strict=True)
    return {
        "key": key,
        "transcripts": [
            markup.render("transcript", run.trace, evidence=passages, part=part, **marks._asdict())
            if part
            else ""
            for run, part, marks, passages in sides
        ],
        "names": list(names),
        "rows": alignment.rows[page.start : page.stop],
        "first": page.start,
        "total": len(alignment.rows),
        "shared": alignment.shared,
        "actions": alignment.action_row,
        "calls": alignment.rows_with_other_calls,
    }


def _show_row_lists(pairing: Pairing, change: Change, moved: str, *, is_explaining: bool) -> None:
    def address(**parameters: str) -> str:
        return markup.url("compare", **pairing.link, row=change.name, **parameters)

    lists = [
        (
            f"{change.count(way):,} {change.in_words(way)}",
            address(moved=way),
            way == moved and not is_explaining,
        )
        for way in change.directions
    ]
    lists.append((f"All {some(len(change.cases.paired), 'case')}", address(moved=ALL), moved == ALL))
    explained = change.directions[0] if moved == ALL else moved
    words = f"Explain the {change.in_words(explained)} ones"
    lists.append((words, address(moved=explained, view="explain"), is_explaining))
    show_lists(markup.url("compare", **pairing.link), "What changed", change.title, lists, change)


def _show_explanation(pairing: Pairing, change: Change, moved: str) -> None:
    st.html(markup.FOLDER / "explaining.css")
    with st.spinner("Comparing their new runs with those of the other cases"):
        found = regressions.explain(session.context(), pairing, change, moved)
    listed = markup.url("compare", **pairing.link, row=change.name, moved=moved)
    markup.show("regressions_lead", found, listed, session.view().parameters)
    explaining.show_found(found.explanation)


def _as_begun(listed: CaseList) -> Ids:
    """The list keeps its order while it is read, though a label or a new result may take a case out of it."""
    # Cases have the same numbers for as long as the runs have the same traces.
    sides = (listed.cases.before, listed.cases.after)
    which = listed.parameters, session.context().user, [hash(run.revision_ids.tobytes()) for run in sides]
    begun, numbers = st.session_state.get("cases_read", (None, None))
    if not (desk.SIDES in st.session_state and begun == which):
        numbers = listed.numbers
        st.session_state["cases_read"] = which, numbers
    return np.asarray(numbers)


def _place(listed: CaseList, number: int) -> dict[str, str]:
    def address(at: int) -> str:
        if not 0 <= at < len(listed.numbers):
            return ""
        case = reading.link_to(session.context(), listed.cases, int(listed.numbers[at]))
        return markup.url("compare", **listed.parameters, **case)

    if not (places := np.flatnonzero(listed.numbers == number)).size:
        return {"place": "Not in this list", "previous": "", "next": address(0)}
    at = int(places[0])
    return {
        "place": f"{at + 1:,} of {len(listed.numbers):,}",
        "previous": address(at - 1),
        "next": address(at + 1),
    }


def _pair(opened: OpenCase, parameters: Mapping[str, str], picks: Sequence[Drawn]) -> dict[str, Any]:
    sides, alignment = (opened.before, opened.after), opened.alignment
    results = [_results(opened, side) for side in sides]
    evidence = [{name: result.evidence for name, result in found.items()} for found in results]
    shown = tuple(side.shown.brief.id for side in sides)
    said = [
        each for each in preferring.visible(session.context(), picks) if (each.before, each.after) == shown
    ]
    key = " ".join([parameters.get("row", ""), *map(str, shown)])
    return aligned(key, alignment, ROLES, evidence) | {
        "title": markup.render("case_title", opened),
        "parting": markup.render(
            "parting", alignment, marking.in_words(alignment, reading.NAMES), picks=said
        ),
        "sides": [_side(opened, at, parameters, results[at]) for at in range(len(sides))],
    }


def _side(
    opened: OpenCase, at: int, parameters: Mapping[str, str], results: Mapping[str, Result]
) -> dict[str, Any]:
    sides = opened.before, opened.after
    side, brief = sides[at], sides[at].shown.brief
    shown = {name: each.shown.brief.trace_id for name, each in zip(_TRIAL_PARAMETERS, sides, strict=True)}
    addresses = [
        markup.url("compare", **parameters, **shown | {_TRIAL_PARAMETERS[at]: trial.brief.trace_id})
        for trial in side.trials
    ]
    own_page = markup.url("trace", dataset=side.dataset, scorer=session.view().scorer, id=brief.trace_id)
    return {
        "head": markup.render(
            "side_head", opened, side, ROLES[at], opened.cases.names[at], own_page, addresses, results
        ),
        "beside": notes.beside(session.context(), side.dataset, brief.trace_id, brief.hash),
    }


def _results(opened: OpenCase, side: Side) -> dict[str, Result]:
    """Those behind the row, by their questions' names."""
    if not (keys := reading.questions_of(opened.change)):
        return {}
    results, current = _open_trace(side).results, catalog.load(session.context())
    return {current.question(key).question.name: results[key] for key in keys if key in results}


def _open_trace(side: Side) -> browsing.TraceView:
    brief, scorer = side.shown.brief, session.view().scorer_name
    return browsing.open_trace(
        session.context(), side.dataset, brief.trace_id, revision=brief.hash, scorer=scorer
    )


def _open_labels(opened: OpenCase, subject: Mapping[str, str]) -> None:
    """In a drawer over the other side, so that the run which is being labelled stays in sight."""
    sides = [opened.before, opened.after]
    named = [(side.dataset, side.shown.brief.trace_id) for side in sides]
    if (asked := (subject["dataset"], subject["trace_id"])) not in named:  # Another case has opened since.
        return
    at = named.index(asked)
    first = next(map(str, reading.questions_of(opened.change)), "")
    st.session_state.pop("label_saved", None)
    drawer = st.dialog(f"Label {reading.NAMES[at]}", position="left" if at else "right")
    drawer(_show_labels)(sides[at], first)


def _show_labels(side: Side, first: str) -> None:
    if st.session_state.pop("label_saved", False):
        st.rerun()
    with session.refusals_shown():
        markup.show("muted", f"{side.dataset} · {side.trace.id}")
        trace_labels.show(side.dataset, side.trace.id, _open_trace(side), first)
