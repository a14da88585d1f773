"""Picking the better of two runs, blind, and the win rate that the picks give."""

from dataclasses import asdict

import streamlit as st

from components import desk, downloads, markup, session, side_by_side
from components.side_by_side import CaseList
from tracejury.domain import marking
from tracejury.domain.alignment import Alignment
from tracejury.workflows.pairing import preferring, win_rates
from tracejury.workflows.pairing.cases import Pairing
from tracejury.workflows.pairing.win_rates import OUTCOMES, WinRate
from tracejury.workflows.review.subjects import Subject

_HOW = (
    "You are shown two runs of one case, as A and B, and pick the better. The cases come in a random order, "
    "changed or not, and nothing says which run is the new one. Stop whenever you like."
)


def show(pairing: Pairing) -> None:
    """The rate is never beside a pair, because each pick would move it and so give its side away."""
    view = st.query_params.get("view", "")
    if view == "pick":
        _show_pair(pairing)
        return
    found = win_rates.win_rate(session.context(), pairing)
    if view in OUTCOMES:
        _show_cases(pairing, found, view)
    else:
        _show_rate(pairing, found)


def _parameters(pairing: Pairing, view: str = "") -> dict[str, str]:
    return pairing.link | {"tab": "prefer"} | ({"view": view} if view else {})


def _address(pairing: Pairing, view: str = "") -> str:
    return markup.url("compare", **_parameters(pairing, view))


def _show_rate(pairing: Pairing, found: WinRate) -> None:
    for sheet in ("explaining.css", "side_by_side.css"):
        st.html(markup.FOLDER / sheet)
    markup.show("win_rate", found, {outcome: _address(pairing, outcome) for outcome in OUTCOMES})
    markup.show("pick_offer", _HOW, _address(pairing, "pick"))
    if found.picks or found.outdated:
        downloads.download("picks", "csv")


def _show_cases(pairing: Pairing, found: WinRate, outcome: str) -> None:
    lists = [
        (f"{len(found.listed(each)):,} {each}", _address(pairing, each), each == outcome) for each in OUTCOMES
    ]
    side_by_side.show_lists(_address(pairing), "The win rate", f"Picks for {found.cases.names[1]}", lists)
    side_by_side.show_case(
        CaseList(found.cases, found.listed(outcome), _parameters(pairing, outcome), picks=found.picks)
    )


def _show_pair(pairing: Pairing) -> None:
    context = session.context()
    offer = preferring.next_pair(context, pairing)
    side_by_side.show_lists(_address(pairing), "The win rate", "Blind picks", [])
    dataset_id = context.dataset(pairing.dataset).id
    key = f"{dataset_id}:0:pick:{offer.id or 'none'}"  # It has an item's form, for forget.js.
    pair = {
        "id": offer.id,
        "key": key,
        "subject": asdict(Subject(pairing.dataset, "a pair of runs", "")),
        "note": offer.note,
        "last": offer.last_pick,
        "asked": st.session_state.setdefault("pairs_asked_for", 0),
        "progress": offer.progress,
        "parting": markup.render("nothing_to_pick", _address(pairing)),
    }
    if runs := offer.runs:
        alignment = Alignment(runs.a, runs.b)
        sentences = marking.in_words(alignment, ("A", "B"))
        pair |= side_by_side.aligned(key, alignment, ("Run A", "Run B"))
        pair["parting"] = markup.render("parting", alignment, sentences, offer.remarks)
    desk.show_blind_pair(context, pair, _count_asking)


def _count_asking() -> None:
    """The count tells the browser that it has been answered, even if a refusal leaves the same pair."""
    st.session_state["pairs_asked_for"] = st.session_state.get("pairs_asked_for", 0) + 1
