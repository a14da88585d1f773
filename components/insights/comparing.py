"""A rate or a mean across datasets and slices, and week by week."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from components import markup, session
from components.insights import CHOICE_WIDTH, choose_metric, means, say_nothing_is_defined
from tracejury.workflows.insights import differences, numeric_fields, slicing
from tracejury.workflows.insights.measuring import AnyMetric
from tracejury.workflows.insights.metrics import Metric


def _with_fields(defined: Sequence[Metric]) -> list[AnyMetric]:
    offered: list[AnyMetric] = [*(replace(metric, with_means=False) for metric in defined), *means.offered()]
    if not offered:
        say_nothing_is_defined()
    return offered


def show_comparison(defined: Sequence[Metric]) -> None:
    if not (offered := _with_fields(defined)):
        return
    context, row = session.context(), st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        metric = choose_metric(offered, every_option=True)
        fields = slicing.fields(context, metric.dataset) | {slicing.IMPORT_DATE: True}
        if not isinstance(metric, Metric):
            fields.pop(metric.field, None)
        ways = {"rest:": "With the other traces"} if metric.where else {}
        ways |= {
            f"dataset:{one.name}": f"With the dataset {one.name}"
            for one in context.datasets()
            if one != metric.dataset
            and (isinstance(metric, Metric) or numeric_fields.is_in(context, one.name, metric.field))
        }
        ways |= {
            f"value:{slicing.BY_CHOICE}{other.name}": f"By the choice “{other.definition.title}”"
            for other in defined
            if not other.unclear and other.name != metric.name
        }
        for field, are_dates in sorted(fields.items(), key=lambda one: one[1]):
            periods = {f"{period}:{field}": f"By {period} of {field}" for period in slicing.PERIODS}
            ways |= periods if are_dates else {f"value:{field}": f"By {field}"}
        way = st.selectbox(
            "Compare",
            list(ways),
            format_func=ways.__getitem__,
            width=CHOICE_WIDTH,
            **session.in_url("by", list(ways)),
        )
    kind, _, name = way.partition(":")
    with st.spinner("Counting"):
        if kind == "dataset":
            found = differences.compare(context, metric, baseline=name)
        elif kind == "rest":
            found, name = differences.compare(context, metric), "Traces"
        else:
            found = differences.compare(context, metric, field=name, period="" if kind == "value" else kind)
    names = [found.reference, *(side.name for side in found.sides if side.name != found.reference)]
    if len(names) < 2:
        st.info("Every trace falls in one slice. Choose another field, or import a second dataset.")
        return
    if kind not in ("dataset", "rest"):
        found = found.against(
            row.selectbox("Against", names, width=CHOICE_WIDTH, **session.in_url("reference", names))
        )
    elif (
        kind == "dataset"
        and isinstance(found, differences.Comparison)
        and (without := [side for side in found.sides if not side.rates.has_rate])
    ):
        for side in without:
            by_labels = " It has labels, but they can be compared only with labels." * bool(
                found.found[side.name].labels
            )
            markup.notice(f"{side.name}: {side.rates.basis_in_words}{by_labels}", "warning")
        session.link(
            "overview", "Score it on its Overview page", ":material/dashboard:", dataset=without[0].name
        )
        return
    if kind == "dataset":
        label = "If both ran the same cases, compare them case by case. That sees smaller changes."
        session.link("compare", label, ":material/compare_arrows:", baseline=name, where=metric.where)
    if found.conclusion:
        markup.notice(found.conclusion)
    title = "Dataset" if kind == "dataset" else name.removeprefix(slicing.BY_CHOICE)
    if not isinstance(metric, Metric):
        markup.show("mean_comparison", found, title)
    elif len(metric.leading) > 1:
        markup.show("option_comparison", found)
    else:
        markup.show("comparison", found, title)
    for caution in filter(None, (side.caution for side in found.sides)):
        markup.notice(caution, "warning")


def show_weeks(defined: Sequence[Metric]) -> None:
    context = session.context()
    if not (offered := _with_fields(defined)):
        return
    with st.container(horizontal=True):
        metric = choose_metric(offered)
        dates = [name for name, are_dates in slicing.fields(context, metric.dataset).items() if are_dates]
        dates.append(slicing.IMPORT_DATE)
        field = st.selectbox("Dated by", dates, width=CHOICE_WIDTH, **session.in_url("date", dates))
    with st.spinner("Counting"):
        weeks = slicing.by_date(context, metric.dataset, field, "week")
        trend = (
            differences.weekly(context, metric, weeks)
            if isinstance(metric, Metric)
            else differences.weekly_means(context, metric, weeks)
        )
    if len(trend.weeks) == 1:
        st.info("The dated traces all fall in one week. Import later ones here, and each week gets a bar.")
    if not trend.weeks:
        st.info("None of these traces has a date in this field. Choose another field, or widen the filter.")
        return
    chart = "weekly_chart" if isinstance(metric, Metric) else "weekly_means"
    markup.show(chart, trend, linked=True)
    markup.show("weekly_table" if isinstance(metric, Metric) else "weekly_means_table", trend)
