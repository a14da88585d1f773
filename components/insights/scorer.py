"""How right the scorer is, what it has learned, and the cut-offs that labels give."""

from collections.abc import Sequence

import streamlit as st

from components import markup, session
from components.insights import CHOICE_WIDTH, choose_metric, say_nothing_is_defined
from components.label_form import correction_dialog
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.questions import QuestionKey, in_words
from tracejury.workflows import catalog
from tracejury.workflows.catalog import SavedQuestion
from tracejury.workflows.insights import quality, thresholds, tiers
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.quality import Labelled, Quality
from tracejury.workflows.review import learning
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import escalating

_MOST_TRACES = 100


def show_quality(defined: Sequence[Metric]) -> None:
    if not defined:
        say_nothing_is_defined()
        return
    context, titles = session.context(), catalog.load(session.context()).titles()
    owners = {str(saved.question.key): metric for metric in defined for saved in metric.questions}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Question",
            list(owners),
            format_func=titles.__getitem__,
            width=CHOICE_WIDTH,
            **session.in_url("question", list(owners)),
        )
        sources = {"audit": "The audit's, if there is one", "all": "All of them, unweighted"}
        source = st.selectbox(
            "Labels",
            list(sources),
            format_func=sources.__getitem__,
            width=CHOICE_WIDTH,
            **session.in_url("labels", list(sources)),
        )
    metric = owners[name]
    _disown_filter(metric)
    saved = metric.question(QuestionKey.parse(name))
    found = quality.assess(context, metric, saved, all_labels=source == "all")
    markup.show("trust", found.trust)
    _offer_next_step(found, metric)
    if found.cells:
        markup.show("muted", str(found.labelled))
        markup.show("measures", found.rows, found.rows_before)
        cell = st.query_params.get("said", ""), st.query_params.get("label", "")
        here = session.view().parameters | {"tab": "Is the scorer right?", "question": name, "labels": source}
        markup.show("scorer_charts", found, here, cell)
        _show_cell(found, *cell)
    _show_tiers(metric, saved, all_labels=source == "all")
    if not metric.is_exact:
        _show_learning(found, saved)
    if found.cells:
        _show_rivals(found.labelled, saved)
    if found.cells and session.is_admin():
        _show_slips(metric, saved)


def show_thresholds(defined: Sequence[Metric]) -> None:
    if not (behaviors := list(filter(thresholds.has_cutoffs, defined))):
        st.info("Cut-offs are for behaviors that a scorer gives a probability. Define one first.")
        return
    context, metric = session.context(), choose_metric(behaviors)
    _disown_filter(metric)
    left, right = st.columns(2, gap="large")
    precision = left.slider("Wanted precision: how often “present” is right", 50, 100, 90, format="%d%%")
    recall = right.slider("Wanted recall: how much of what is present is found", 50, 100, 90, format="%d%%")
    try:
        found = thresholds.choose(context, metric, precision / 100, recall / 100)
    except TraceJuryError as error:
        markup.notice(str(error))
        session.link("review", "Label on the Review page", ":material/rate_review:", question=metric.name)
        return
    markup.show("table", ["Chance of present", "What to do", "Traces"], found.bands)
    if (
        found.between
        and session.is_admin()
        and st.button(f"Queue the {len(found.between):,} to review", type="primary")
    ):
        session.flash(
            f"Queued {thresholds.send_between(context, metric, found):,}. Any others were there already."
        )
        st.rerun()
    markup.show(
        "heading", "What these cut-offs reach", "Each label is held against cut-offs chosen without it."
    )
    markup.show("measures", quality.rows(found.reached))
    markup.notice(str(found.labelled), "info" if found.labelled.is_random else "warning")


def _offer_next_step(found: Quality, metric: Metric) -> None:
    labelled, trust = found.labelled, found.trust
    if not session.is_admin():
        if trust.needs_labels:
            session.link("review", "Label on the Review page", ":material/rate_review:")
    elif trust.needs_labels and not labelled.is_whole:
        label = "Go on with the audit, under Rates" if labelled.is_random else "Audit it, under Rates"
        session.link("insights", label, ":material/casino:", where=labelled.where)
    elif trust.state in ("distrust", "care"):
        session.link(f"{metric.ref.kind}s", "Edit the definition", ":material/edit:", id=metric.ref.id)


def _disown_filter(metric: Metric) -> None:
    if metric.where:
        st.caption("The filter does not narrow this tab.")


def _show_cell(found: Quality, said: str, label: str) -> None:
    if any(cell[:2] == (said, label) for cell in found.cells):
        inside = quality.traces_in(session.context(), found.labelled, said, label)
        more = f"The first {_MOST_TRACES} of {len(inside):,}." * (len(inside) > _MOST_TRACES)
        markup.show("heading", f"Scored {in_words(said).lower()}, labelled {in_words(label).lower()}", more)
        markup.show(
            "table",
            ["Trace", "How it starts"],
            [(session.trace_link(one.trace_id, one.hash), one.opening) for one in inside[:_MOST_TRACES]],
        )


def _show_tiers(metric: Metric, saved: SavedQuestion, *, all_labels: bool) -> None:
    context = session.context()
    if not (found := tiers.of(context, metric, saved, all_labels=all_labels)):
        return
    checks = tiers.checks(context, metric, saved)
    detail = "Each gets the traces that were hard for the one above, so they are not tested on the same ones."
    markup.show("heading", "Who answered", f"{detail} {checks}" if checks and checks.checked else detail)
    rows = [
        [
            f"{in_words(one.origin)}: {one.name}",
            f"{one.results:,}",
            f"{one.share:.0%}",
            one.cost_in_words,
            one.agreement_in_words,
        ]
        for one in found
    ]
    markup.show("table", ["Tier", "Results", "Share", "Cost", "Right"], rows)
    why = "The local model's own answers stand again. The judge's are kept, in the export of the history."
    if checks and session.is_admin() and st.button("Take back the judge's answers", help=why):
        count = escalating.take_back(context, metric.dataset.name, metric.scorer.profile.name, [saved])
        session.flash(f"Taken back: {count:,}.")
        st.rerun()


def _show_learning(found: Quality, saved: SavedQuestion) -> None:
    held_out = " Each label above is held against an answer made without it." * bool(found.before)
    markup.show("heading", "Learning from labels", f"{found.learning}{held_out}")
    is_on, key = found.learning.is_on, saved.question.key
    label = "Correct this question's results from its labels"
    if st.toggle(label, is_on, key=f"learn{key}{is_on}", disabled=not session.is_admin()) != is_on:
        with st.spinner("Working out the results again"):
            learning.switch(session.context(), key, on=not is_on)
        st.rerun()


def _show_rivals(labelled: Labelled, saved: SavedQuestion) -> None:
    shared, rivals = quality.rivals(session.context(), labelled, saved)
    if len(rivals) < 2:
        markup.show(
            "heading",
            "Other scorers",
            "Score the same traces with another, or import its results, to compare.",
        )
        return
    markup.show(
        "heading",
        "Scorers side by side",
        f"On the {len(shared.cases):,} labels that all of them have scored.",
    )
    columns = [{row.name: row.text for row in quality.rows(one.measures)} for one in rivals]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name, "Not known") for column in columns)] for name in names]
    rows.append(["Time and cost", *(one.effort for one in rivals)])
    markup.show("table", ["Measure", *(one.scorer.profile.name for one in rivals)], rows)


def _show_slips(metric: Metric, saved: SavedQuestion) -> None:
    slips = quality.slips(session.context(), metric, saved)
    detail = "The scorer is very sure of another answer. Either may be wrong, so rule only on what you read."
    markup.show("heading", "Labels that may be slips", detail if slips else "None stands out.")
    for trace, verdict, answer, _ in slips:
        with st.container(horizontal=True, vertical_alignment="center"):
            markup.show(
                "slip",
                session.trace_link(trace.trace_id, trace.hash),
                trace.opening,
                verdict,
                answer.verdict or "unknown",
            )
            if st.button("Rule on it", key=f"slip{trace.id}"):
                subject = Subject(
                    metric.dataset.name,
                    trace.trace_id,
                    str(saved.question.key),
                    trace.hash,
                    saved.version.hash,
                )
                correction_dialog(subject, trace.id, saved.question, "adjudication")
