"""The boxes that choose two runs and how to pair them. All of it is in the page's address."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components import filter_box, session
from tracejury.workflows.pairing import cases, keys
from tracejury.workflows.pairing.request import Pairing

_WIDTH = 250
_OPEN_VIEW = ("row", "moved", "case", "trace", "baseline_trace", "view")


def show(heading: DeltaGenerator) -> Pairing | None:
    """None while there is only one run."""
    context, view = session.context(), session.view()
    dataset = context.dataset(view.name).name
    baselines = [*cases.baselines(context, dataset), dataset]
    row = st.container(horizontal=True, vertical_alignment="bottom")
    baseline = row.selectbox(
        "Before",
        baselines,
        format_func=lambda name: "Another part of this dataset" if name == dataset else name,
        width=_WIDTH,
        help="The run to measure from. The run after it is the dataset chosen in the sidebar.",
        **session.in_url("baseline", baselines, resets=("pair_by", "where", "baseline_where", *_OPEN_VIEW)),
    )
    if baseline == dataset:
        baseline_where = _filter(row, "baseline_where", "Traces before", "version=1")
        where = _filter(row, "where", "Traces after", "version=2")
        if not (where and baseline_where):
            return None
    else:
        with heading:
            where, baseline_where = filter_box.show(), st.query_params.get("baseline_where", "")
    pairing = Pairing(dataset, baseline, "", where, baseline_where, view.scorer_name)
    offered = ["", *cases.offered(context, pairing)]
    if (asked := st.query_params.get("pair_by", "")) not in offered:
        offered.append(asked)
    by = row.selectbox(
        "Pair by",
        offered,
        format_func=lambda by: keys.in_words(by).strip("“”") if by else "What the data suggests",
        width=_WIDTH,
        help="What says that two traces are runs of the same case.",
        **session.in_url("pair_by", offered, resets=_OPEN_VIEW),
    )
    return Pairing(dataset, baseline, by, where, baseline_where, view.scorer_name)


def _filter(row: DeltaGenerator, name: str, label: str, example: str) -> str:
    typed = row.text_input(
        label,
        placeholder=f"A filter, such as {example}",
        autocomplete="off",
        width=_WIDTH,
        **session.in_url(name, resets=_OPEN_VIEW),
    )
    return (typed or "").strip()
