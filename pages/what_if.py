"""Move a rubric's weights and thresholds, and see which stored traces a policy would block."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components import editing, markup, session
from tracejury.domain.grading import Grade
from tracejury.domain.questions import in_words
from tracejury.workflows import catalog
from tracejury.workflows.scoring import policies

MOST_SHOWN, MOST_GRADED = 100, 5000


def three_columns(rows: DeltaGenerator) -> Sequence[DeltaGenerator]:
    return rows.columns([1.2, 1, 1], vertical_alignment="center", wrap=False)


st.title("What if")
view, context = session.require_dataset(), session.context()
rubrics = catalog.load(context).rubrics
if not rubrics:
    st.info("There is no rubric to try other weights for. Write one, or bring one back, on the Rubrics page.")
    st.stop()
controls, outcome = st.columns([2, 3], gap="large")
with controls:
    rubric = rubrics[
        st.selectbox(
            "Rubric",
            list(rubrics),
            format_func=lambda one: rubrics[one].title,
            **session.in_url("rubric", list(rubrics)),
        )
    ]
    key, (low, high) = editing.form_key(f"what{rubric.id}"), rubric.scale
    weights, thresholds, pass_threshold = {}, {}, None
    if rubric.style in ("weighted", "azure"):
        mark = st.slider("Pass mark", float(low), float(high), float(rubric.pass_mark), 0.05, "%g", key=key)
        pass_threshold = rubric.pass_threshold if mark == rubric.pass_mark else (mark - low) / (high - low)
        heaviest = max(10.0, *(one.weight * 2 * (rubric.style == "weighted") for one in rubric.dimensions))
        sliders = st.container(gap="xsmall")
        for column, title in zip(three_columns(sliders), ("Dimension", "Weight", "Minimum"), strict=True):
            with column:
                markup.show("muted", title)
        for one in rubric.dimensions:
            (name, first, second), about = three_columns(sliders), markup.id_as_label(one.id)
            with name:
                markup.show("line", one.title)
            lightest, is_locked = float(rubric.style == "azure"), one is rubric.catch_all
            weights[one.id] = first.slider(
                f"Weight of {about}",
                lightest,
                heaviest,
                float(one.weight),
                1.0,
                "%g",
                key=f"{key}w{one.id}",
                disabled=is_locked,
                label_visibility="collapsed",
            )
            minimum = second.slider(
                f"Minimum for {about}",
                float(low),
                float(high),
                float(one.threshold or low),
                0.5,
                "%g",
                key=f"{key}t{one.id}",
                label_visibility="collapsed",
            )
            thresholds[one.id] = minimum if minimum > low else None
    else:
        st.caption("Every check of this rubric must hold, so it has no weights or thresholds to move.")


def in_brief(grade: Grade) -> str:
    return in_words(grade.verdict) + ("" if grade.score is None else f", {grade.score:.1f}")


with outcome, session.refusals_shown():
    proposed = policies.adjusted(
        rubric, weights=weights, thresholds=thresholds, pass_threshold=pass_threshold
    )
    found = policies.what_if(context, view.name, proposed, view.scorer_name, most=MOST_GRADED)
    if not found.after:
        st.info("This dataset has no results for this rubric yet.")
        session.link("overview", "Score it on the Overview page", ":material/dashboard:")
        st.stop()
    with st.container(horizontal=True):
        for verdict, label in (
            ("not_passed", "Would be blocked"),
            ("undecided", "Undecided"),
            ("passed", "Would pass"),
        ):
            st.metric(
                label,
                f"{found.after[verdict]:,}",
                found.after[verdict] - found.before[verdict] or None,
                "off",
                border=True,
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        sample = f"a random {MOST_GRADED:,} of " * (found.scored > MOST_GRADED)
        st.caption(
            f"Worked out from {sample}the {found.scored:,} scored traces, unchecked. Nothing is scored again."
        )
        if st.button("Save these settings", disabled=proposed == rubric):
            editing.save({"rubrics": [proposed.model_dump()]})
            st.rerun()
    rows = [
        (
            session.trace_link(one.trace_id),
            in_brief(one.before),
            in_brief(one.after),
        )
        for one in found.traces[:MOST_SHOWN]
    ]
    if rows:
        markup.show("table", ["Blocked or changed", "As saved", "With these settings"], rows)
    else:
        st.info("These settings block no trace and change no verdict. Try a higher pass mark or minimum.")
    if len(found.traces) > MOST_SHOWN:
        st.caption(
            f"The first {MOST_SHOWN} of {len(found.traces):,}. `tracejury rubric what-if` lists them all."
        )
