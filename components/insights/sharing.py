"""The report, and the commands for a gate."""

import shlex
from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components import markup, session
from components.insights import CHOICE_WIDTH, choose_metric, means, report
from tracejury.domain.directions import HIGHER
from tracejury.workflows.insights import measuring
from tracejury.workflows.insights.field_metrics import FieldMetric
from tracejury.workflows.insights.measuring import AnyMetric
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.pairing import measures


def show(defined: Sequence[Metric]) -> None:
    above = st.container()
    st.divider()
    markup.show(
        "heading",
        "A gate for CI",
        "It exits with 1 when a rate or a mean may be past its limit. Unscored traces count against it.",
    )
    if offered := list[AnyMetric]([*defined, *means.offered()]):
        _gate(offered)
    with above:  # Last, so that the gate does not wait for the findings.
        report.show()


def _gate(defined: Sequence[AnyMetric]) -> None:
    view = session.view()
    others = [one.name for one in session.context().datasets() if one.name != view.name]
    with (row := st.container(horizontal=True)):
        metric = choose_metric(defined)
        baseline = st.selectbox(
            "Against",
            ["", *others],
            format_func=lambda name: f"The dataset {name}" if name else "A fixed limit",
            width=CHOICE_WIDTH,
        )
    if baseline:
        kinds = {"chance": "A change beyond chance", "limit": "A change past a limit"}
        if row.selectbox("Fail on", list(kinds), format_func=kinds.__getitem__, width=230) == "chance":
            _chance_gate(row, metric, baseline)
            return
    if isinstance(metric, FieldMetric):
        _mean_gate(row, metric, baseline)
        return
    with row:
        if baseline:
            flag, label = ("--max-fall", "fall") if metric.rubric else ("--max-rise", "rise")
            limit = st.number_input(f"May {label} by, in points", 0.0, 100.0, 2.0, 1.0, "%g", width=180)
        elif metric.rubric:
            flag, limit = (
                "--min-pass-rate",
                st.number_input("At least, in %", 0.0, 100.0, 90.0, 1.0, "%g", width=180),
            )
        else:
            flag, limit = (
                "--max-rate",
                st.number_input("At most, in %", 0.0, 100.0, 5.0, 1.0, "%g", width=180),
            )
    gate = [
        *["--where", metric.where] * bool(metric.where),
        *["--baseline", baseline] * bool(baseline),
        flag,
        metric.name + f"={metric.option}" * bool(metric.option),
        f"{limit:g}%",
    ]
    scorer = ["--scorer", view.scorer] * bool(view.scorer)
    _commands(["check", "--dataset", view.name, *scorer, *gate])
    if not metric.is_exact:
        st.caption(
            "It needs a finished audit, or a label on every trace. "
            "Add `--accept-unchecked` to go by the scorer's count."
        )
    st.write("In a fresh workspace, with the file from **Download all as YAML** on the Behaviors page:")
    _commands(
        ["define", "definitions.yaml"],
        *[["import", "baseline.jsonl", "--dataset", baseline]] * bool(baseline),
        ["import", "traces.jsonl", "--dataset", view.name],
        ["check", "--dataset", view.name, *gate, "--score", *["--accept-unchecked"] * (not metric.is_exact)],
    )


def _chance_gate(row: DeltaGenerator, metric: AnyMetric, baseline: str) -> None:
    view, flags = session.view(), {"--no-rise": "A rise", "--no-fall": "A fall"}
    if isinstance(metric, FieldMetric):
        measure = measures.of_field(session.context(), metric.field)
    else:
        measure = measures.of_metric(metric)[0]
    flag = row.selectbox("Which way", list(flags), int(measure.good == HIGHER), flags.__getitem__, width=130)
    narrowing = ["--where", metric.where] if metric.where else []
    scorer = ["--scorer", view.scorer] if view.scorer else []
    _commands(
        ["check", "--dataset", view.name, "--baseline", baseline, *scorer, *narrowing, flag, measure.name]
    )
    needs = " It needs an audit of the change, or `--accept-unchecked`." if measure.is_judged else ""
    st.caption(f"It pairs the runs case by case, and fails under one unchanged run in twenty.{needs}")


def _mean_gate(row: DeltaGenerator, metric: FieldMetric, baseline: str) -> None:
    """A fixed limit starts at the present mean."""
    flags = (
        {"--max-mean-fall": "May fall by", "--max-mean-rise": "May rise by"}
        if baseline
        else {"--min-mean": "At least", "--max-mean": "At most"}
    )
    mean = measuring.of(session.context(), metric)
    flag = row.selectbox("Limit", list(flags), format_func=flags.__getitem__, width=150)
    start = 0.0 if baseline else float(f"{mean.interval.estimate or 0:.2g}")
    limit = row.number_input("Amount", 0.0 if baseline else None, value=start, format="%g", width=150)
    gate = [*["--where", metric.where] * bool(metric.where), *["--baseline", baseline] * bool(baseline)]
    _commands(["check", "--dataset", metric.dataset.name, *gate, flag, metric.field, f"{limit:.12g}"])
    st.caption("It needs no scorer and no audit. Traces with no number in the field count against it.")


def _commands(*commands: list[str]) -> None:
    st.code("\n".join(shlex.join(["tracejury", *one]) for one in commands), None, wrap_lines=True)
