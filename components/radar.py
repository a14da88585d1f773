"""A rubric's dimensions as a radar chart. What has no score has no point."""

import html
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from tracejury.domain.definitions import Dimension, Rubric
from tracejury.domain.questions import QuestionKey
from tracejury.domain.results import Failure, Rating, Result

_SCORE, _THRESHOLD, _GUIDE = "#7B6FD6", "#D1495B", "rgba(138, 148, 163, {})"


@dataclass(frozen=True)
class Point:
    """`missing` says why there is no score."""

    name: str
    threshold: float | None
    score: float | None = None
    confidence: float | None = None
    unsure: bool = False
    missing: str = ""
    findings: Sequence[str] = ()
    href: str = ""

    @property
    def is_under_minimum(self) -> bool:
        return self.score is not None and self.threshold is not None and self.score < self.threshold


def point(dimension: Dimension, rating: Rating, **extras: Any) -> Point:
    unsure = rating.is_unsure(dimension.queue.confidence)
    return Point(dimension.title, dimension.threshold, rating.score, rating.confidence, unsure, **extras)


def points_of(
    rubric: Rubric, results: Mapping[QuestionKey, Result], missing: Mapping[QuestionKey, str]
) -> list[Point]:
    points = []
    for dimension in rubric.dimensions:
        key = QuestionKey(dimension.id, rubric.id)
        value = results[key].value if key in results else None
        if isinstance(value, Rating):
            points.append(point(dimension, value, missing="Not applicable", findings=results[key].findings))
        else:
            why = f"Scoring failed. {value.message}" if isinstance(value, Failure) else missing[key]
            points.append(point(dimension, Rating(None), missing=why))
    return points


def show(rubric: Rubric, points: Sequence[Point], *, key: str) -> None:
    """Fewer than three dimensions make no shape; the table's bars are then the chart."""
    if len(points) >= 3 and any(one.score is not None for one in points):
        config = {"displayModeBar": False, "doubleClick": False}
        st.plotly_chart(
            figure(rubric, points), key=key, config=config, alt="Radar chart of the rubric's scores"
        )


def figure(rubric: Rubric, points: Sequence[Point]) -> dict[str, Any]:
    low, high = rubric.scale
    angles = [360 * index / len(points) for index in range(len(points))]
    scores = [one.score for one in points]
    is_whole = None not in scores

    def trace(
        name: str, radii: Sequence[float | None], theta: Sequence[float] = angles, **style: Any
    ) -> dict[str, Any]:
        return {
            "type": "scatterpolar",
            "name": name,
            "r": list(radii),
            "theta": list(theta),
            "hoverinfo": "skip",
        } | style

    def markers(name: str, unsure: bool, symbol: str) -> dict[str, Any]:
        return trace(
            name,
            [one.score if one.unsure == unsure else None for one in points],
            mode="markers",
            marker={"symbol": symbol, "size": 10, "color": _SCORE, "line": {"width": 2, "color": _SCORE}},
            hovertext=[_hover(one) for one in points],
            hoverinfo="text",
        )

    ring = range(0, 361, 6)
    traces = [
        trace(
            "Pass mark",
            [rubric.pass_mark] * len(ring),
            ring,
            mode="lines",
            line={"dash": "dot", "width": 1.5, "color": _GUIDE.format(1)},
        ),
        trace(
            "Score",
            [*scores, scores[0]],
            [*angles, 0],
            mode="lines",
            line={"color": _SCORE, "width": 2},
            fill="toself" if is_whole else "none",
            fillcolor="rgba(123, 111, 214, 0.16)",
            showlegend=False,
        ),
        markers("Score", False, "circle"),
        markers("Low confidence", True, "circle-open"),
        trace(
            "Minimum",
            [one.threshold for one in points],
            mode="markers",
            marker={"symbol": "x", "size": 8, "color": _THRESHOLD},
        ),
    ]
    grid = {"gridcolor": _GUIDE.format(0.28), "linecolor": _GUIDE.format(0.28)}
    layout = {
        "height": 350,
        "margin": {"l": 78, "r": 78, "t": 28, "b": 28},
        "dragmode": False,
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0.5, "xanchor": "center", "y": -0.1, "itemclick": False},
        "polar": {
            "bgcolor": "rgba(0, 0, 0, 0)",
            "hole": 0.08,
            "radialaxis": grid
            | {
                "range": [low, high + (high - low) * 0.06],
                "showline": False,
                "nticks": 6,
                "angle": 90 - 180 / len(points),
                "tickangle": 90 - 180 / len(points),
                "tickfont": {"size": 10},
            },
            "angularaxis": grid
            | {
                "rotation": 90,
                "direction": "clockwise",
                "tickvals": angles,
                "ticktext": [_axis_label(one) for one in points],
            },
        },
    }
    return {"data": [one for one in traces if any(r is not None for r in one["r"])], "layout": layout}


def _as_text(text: str) -> str:
    """Plotly reads tags in labels, and decodes only a few entities."""
    return html.escape(text, quote=False)


def _axis_label(one: Point) -> str:
    lines = [_as_text(line) for line in textwrap.wrap(one.name, 14, max_lines=2, placeholder="…")]
    return "<br>".join(lines + ["(no score)"] * (one.score is None))


def _hover(one: Point) -> str:
    confidence = "unknown" if one.confidence is None else f"{one.confidence:.0%}"
    return "" if one.score is None else f"{_as_text(one.name)}: {one.score:.1f}<br>Confidence {confidence}"
