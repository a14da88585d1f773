"""Renders the macros in components/templates, which escape users' text, for pages and reports."""

import operator
import re
from functools import cache
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from tracejury.assets import COMPONENTS_FOLDER
from tracejury.domain.grading import SAFETY_METRICS, score_in_words
from tracejury.domain.highlights import highlights
from tracejury.domain.policies import DECISIONS
from tracejury.domain.question_types.choice import NONE_IN_WORDS
from tracejury.domain.questions import in_words
from tracejury.domain.queueing import REASONS
from tracejury.domain.results import Failure
from tracejury.domain.rounding import apart
from tracejury.domain.scopes import SCOPE_NAMES
from tracejury.domain.screen_words import for_page
from tracejury.domain.searches import hit_spans
from tracejury.domain.tool_uses import looks_like_error
from tracejury.domain.traces import nested_results
from tracejury.message_html import Formatter, Lit, as_written, exactly, may_be_json

# Text between two tags. A longer stretch is a message, which has a block to itself.
_SHORT_TEXT = re.compile(r"(?<=>)[^<]{1,4000}(?=<)")
_UNCLOSED_TURN = re.compile(
    "[\u202a\u202b\u202d\u202e](?![^\u202a-\u202e]*\u202c)|[\u2066-\u2068](?![^\u2066-\u2069]*\u2069)"
)


def url(page: str, /, **parameters: object) -> str:
    return f"/{page}?{urlencode({name: value for name, value in parameters.items() if value})}"


def percent(share: float) -> str:
    """Never rounds to 0% or 100% what is not."""
    text = f"{share:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < share < 1 else text


def _exactly(value: Any) -> Any:
    is_plain = isinstance(value, Markup) or not isinstance(value, str) or value.isprintable()
    return value if is_plain else exactly(value)


def _contain_turns(html: str) -> str:
    """A change of direction that users' text leaves open would turn round our words after it too."""

    def contain(text: re.Match[str]) -> str:
        return _UNCLOSED_TURN.sub(r'<span class="tj-turn" title="Changes direction">\g<0></span>', text[0])

    has_turns = any(turn in html for turn in "\u202a\u202b\u202d\u202e\u2066\u2067\u2068")
    return _SHORT_TEXT.sub(contain, html) if has_turns else html


@cache
def _macros() -> dict[str, Any]:
    environment = Environment(
        loader=FileSystemLoader(COMPONENTS_FOLDER / "templates"),
        autoescape=True,
        finalize=_exactly,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        url=url,
        DECISIONS=DECISIONS,
        NONE_IN_WORDS=NONE_IN_WORDS,
        REASONS=REASONS,
        SAFETY_METRICS=SAFETY_METRICS,
        SCOPE_NAMES=SCOPE_NAMES,
        apart=apart,
        score_in_words=score_in_words,
        highlights=highlights,
        nested_results=nested_results,
        Formatter=Formatter,
        Lit=Lit,
        as_written=as_written,
        hit_spans=hit_spans,
        looks_like_error=looks_like_error,
        may_be_json=may_be_json,
    )
    environment.filters.update(
        words=in_words, percent=percent, number="{:,}".format, minute=minute, for_page=for_page
    )
    environment.tests.update(
        contains=operator.contains,
        failure=lambda value: isinstance(value, Failure),
    )
    modules = (environment.get_template(name).module for name in environment.list_templates())
    return {name: macro for module in modules for name, macro in vars(module).items()}


def minute(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"


def render(macro: str, *arguments: object, **options: object) -> str:
    return _contain_turns(str(_macros()[macro](*arguments, **options)).strip())
