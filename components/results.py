"""One trace's results, as the Try page and the trace page show them."""

from collections.abc import Mapping

from components import markup, radar
from tracejury.domain.definitions import Rubric
from tracejury.domain.grading import Grade
from tracejury.domain.questions import QuestionKey
from tracejury.domain.results import Result


def show_rubric(
    rubric: Rubric,
    grade: Grade | None,
    results: Mapping[QuestionKey, Result],
    missing: Mapping[QuestionKey, str],
) -> None:
    points = radar.points_of(rubric, results, missing)
    markup.show("grade_line", rubric, grade, points)
    radar.show(rubric, points, key=f"radar_{rubric.id}")
    markup.show("dimension_table", rubric, points)


def show_provenance(results: Mapping[QuestionKey, Result]) -> None:
    if models := sorted({result.model for result in results.values()}):
        markup.show("muted", f"Scored by {', '.join(models)}")
