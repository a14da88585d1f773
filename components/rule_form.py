"""The part of the behavior form in which an exact rule is built.

Every field of a rule has a box, so that one from a file comes back as it was. A box's `saved` rule is the
one that stood in its place, which may be of another kind.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import streamlit as st

from components import expected_form, markup, rule_boxes
from components.editing import Fields, FormPart
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.hashing import content_hash
from tracejury.domain.rule_words import STEP_UNITS
from tracejury.domain.rules import ANY_TOOL, KINDS, MOST_LEVELS, MOST_RULES, STEP_KINDS, Rule
from tracejury.domain.scopes import SCOPE_NAMES

_STEPS = dict(zip(STEP_KINDS, ("A call", "A failed call", "A message that matches a pattern"), strict=True))
_EARLIER_SCOPES = {
    "last_user_message": "the user's latest message before it",
    "final_reply": "the assistant's latest reply before it",
}
_BLANK = Rule.model_construct()


class TypedRule(NamedTuple):
    """`refusal` says why there is no `rule`."""

    rule: Rule | None
    refusal: str
    heeds_scope: bool

    def read(self) -> Rule:
        if not self.rule:
            raise TraceJuryError(self.refusal)
        return self.rule


def kinds_for(saved: Rule | None) -> list[str]:
    """A tick stands for one `not`, so only a rule with two in a row needs it as a kind."""
    return [kind for kind in KINDS if kind != "not" or (saved and shown_kind(saved) == kind)]


def shown_kind(saved: Rule) -> str:
    return (saved.not_ or saved).kind


def show(part: FormPart, kind: str, saved: Rule | None) -> TypedRule:
    builder = _Builder(saved)
    fields = builder.rule(part, kind, saved or _BLANK, 0)
    rule, refusal = None, f"{builder.boxes.unfilled}: fill this in." if builder.boxes.unfilled else ""
    if not refusal:
        try:
            rule = Rule.parse(fields)
        except TraceJuryError as error:
            refusal = error.on_page
    markup.show("rule_sentence", rule, refusal, builder.boxes.unused)
    return TypedRule(rule, refusal, builder.heeds_scope)


class _Builder:
    def __init__(self, saved: Rule | None) -> None:
        self.boxes, self.heeds_scope = rule_boxes.Boxes(), False
        # Parts move up when one is removed, and must not meet what was typed in their new places.
        self._version = content_hash(saved.model_dump_json() if saved else "")

    def rule(self, part: FormPart, kind: str, saved: Rule, level: int) -> Fields:
        """`level` is the number of rules that it is inside."""
        inner = saved.not_ or saved
        match kind:
            case "all" | "any" | "not":
                fields = self._several(part, kind, inner, level + 1)
            case "where":
                fields = self._filter(part, inner)
            case "in_order":
                fields = self._order(part, inner)
            case "steps_over":
                fields = _steps_over(part, inner)
            case "calls_match":
                fields = expected_form.show(part, inner, self.boxes)
            case _:
                fields = self._counted(part, kind, inner, level)
        label = "Present when they do not match" if kind == "calls_match" else "Present when this is not so"
        if level:
            label = "Reverse this rule"
        help_text = "A trace that is not observable stays so."
        is_negated = st.checkbox(label, help=help_text, **part.box("not", bool(saved.not_)))
        return {"not": fields} if is_negated else fields

    def _several(self, part: FormPart, kind: str, saved: Rule, level: int) -> Fields:
        def draw(inner: FormPart, inner_kind: str, rule: Rule) -> Fields:
            return self.rule(inner, inner_kind, rule, level)

        def kinds(rule: Rule | None) -> dict[str, str]:
            nested = ("all", "any") if level >= MOST_LEVELS else ()
            return {name: KINDS[name] for name in kinds_for(rule) if name not in nested}

        # A rule that is put inside all or any becomes its first part.
        rules = saved.parts or (() if saved is _BLANK else (saved,))
        parts = self._list(part, "Rule", rules, kinds, draw, most=1 if kind == "not" else MOST_RULES)
        if not parts:
            self.boxes.needs("Rule 1")
        return {kind: parts[0] if parts and kind == "not" else parts}

    def _order(self, part: FormPart, saved: Rule) -> Fields:
        steps = self._list(part, "Step", saved.in_order, lambda _: _STEPS, self._step, most=MOST_RULES)
        if len(steps) < 2:
            self.boxes.needs(f"Step {len(steps) + 1}")
        st.caption("Other calls and messages may come between the steps.")
        return {"in_order": steps}

    def _list(
        self,
        part: FormPart,
        noun: str,
        saved: Sequence[Rule],
        kinds: Callable[[Rule | None], Mapping[str, str]],
        draw: Callable[[FormPart, str, Rule], Fields],
        *,
        most: int,
    ) -> list[Fields]:
        """Each entry in a frame, and an empty place after them. Clearing an entry's kind removes it."""
        entries: list[Fields] = []
        for number in count():
            inner = self._inside(part, f"{noun}{number}")
            rule = saved[number] if number < len(saved) else None
            start, offered = shown_kind(rule) if rule else None, kinds(rule)
            name = f"{inner.prefix}kind"
            if part.values.value(name, start) is None and name in part.values.entered:
                continue
            if len(entries) == most:
                break
            with st.container(border=True, key=f"rule_part{content_hash(inner.prefix)}"):
                kind = st.selectbox(
                    f"{noun} {len(entries) + 1}",
                    list(offered),
                    None,
                    offered.__getitem__,
                    placeholder=f"Add a {noun.lower()}",
                    **inner.box("kind", start),
                )
                if kind is None:
                    break
                entries.append(draw(inner, kind, rule or _BLANK))
        return entries

    def _counted(self, part: FormPart, kind: str, saved: Rule, level: int) -> Fields:
        fields = self._event(part, kind, saved, as_pills=not level)
        if kind == "text_matches" and (level or saved.scope):
            # A saved pattern may go by its behavior's scope. A new one says its own.
            inherits = {"": "those that the behavior judges"} if saved.heeds_scope else {}
            start = saved.scope or ("" if inherits else "conversation")
            fields["scope"] = _scope(part, inherits | SCOPE_NAMES, start)
        if kind == "text_matches" and not fields.get("scope"):
            self.heeds_scope = True
        if kind in STEP_KINDS:
            fields["without_earlier"] = self._earlier(part, saved.without_earlier, fields.get(kind, ()), kind)
        fewest = 2 if kind == "call_repeated" else 1
        times = st.number_input(
            "At least this many times",
            fewest,
            100,
            width=180,
            **part.box(f"times{fewest}", max(fewest, saved.times or 0)),
        )
        if times != fewest or saved.times == times:
            fields["times"] = times
        return fields

    def _earlier(self, part: FormPart, saved: Rule | None, tools: Any, later_kind: str) -> Fields | None:
        inner, kinds = self._inside(part, "earlier"), {"": "No exception"} | _STEPS
        with st.container(
            border=bool(inner.values.value(f"{inner.prefix}kind", saved.kind if saved else ""))
        ):
            kind = st.selectbox(
                "Unless this came earlier",
                list(kinds),
                format_func=kinds.__getitem__,
                help="For what is wrong only with nothing before it, such as a look-up or a yes.",
                **inner.box("kind", saved.kind if saved else ""),
            )
            if not kind:
                return None
            fields = self._step(inner, kind, saved or _BLANK, is_earlier=True)
            if "text_matches" not in (kind, later_kind):
                later, earlier = self.boxes.arguments_of(tools), self.boxes.arguments_of(fields[kind])
                fields["same_argument"] = rule_boxes.names(
                    inner,
                    "same",
                    "With the same argument",
                    saved.same_argument if saved else (),
                    [name for name in later if name in earlier],
                    placeholder="Left empty: about anything",
                    help="Such as the id of the same booking. If the earlier tool has another name for it, "
                    "write both: `booking_id=id`.",
                )
        return fields

    def _step(self, part: FormPart, kind: str, saved: Rule, *, is_earlier: bool = False) -> Fields:
        fields = self._event(part, kind, saved)
        if kind == "text_matches":
            scopes = {"": "any message"} | SCOPE_NAMES | (_EARLIER_SCOPES if is_earlier else {})
            if saved.scope != "conversation":
                del scopes["conversation"]
            fields["scope"] = _scope(part, scopes, saved.scope or "")
        return fields

    def _event(self, part: FormPart, kind: str, saved: Rule, *, as_pills: bool = False) -> Fields:
        """What a rule that counts has in common with a step."""
        fields: Fields = {}
        if kind == "text_matches":
            pattern = fields[kind] = st.text_input(
                "Pattern",
                placeholder=r"ORD-\d{6}",
                help="A regular expression in RE2's syntax, which has no lookarounds or backreferences.",
                **part.box("pattern", saved.text_matches),
            )
            if not pattern:
                self.boxes.needs("Pattern")
        else:
            named = () if saved.tools == (ANY_TOOL,) else saved.tools
            tools = self.boxes.tools(part, "tools", "Tools", named, "Left empty: any tool", as_pills=as_pills)
            fields[kind] = tools or (ANY_TOOL,)
            fields["arguments"] = rule_boxes.arguments(
                part, saved.arguments, self.boxes.arguments_of(fields[kind])
            )
            pattern = ""
        if kind == "tool_failed":
            pattern = fields["error_pattern"] = st.text_input(
                "A failure matches this pattern (optional)",
                placeholder="Left empty: a result that opens with Error, or reports one in JSON",
                **part.box("error_pattern", saved.error_pattern),
            )
        if kind in ("text_matches", "tool_failed"):
            ignores = st.checkbox("Any letter case", **part.box("case", saved.ignore_case))
            fields["ignore_case"] = ignores and bool(pattern)
        return fields

    def _filter(self, part: FormPart, saved: Rule) -> Fields:
        where = st.text_input(
            "Filter",
            placeholder="reward=0 tool=book_reservation",
            help="Fields and words, as on the Traces page. A trace that lacks a field is **not observable**.",
            **part.box("where", saved.where),
        )
        if not where.strip():
            self.boxes.needs("Filter")
        return {"where": where}

    def _inside(self, part: FormPart, name: str) -> FormPart:
        return part._replace(prefix=f"{part.prefix or self._version}{name}.")


def _steps_over(part: FormPart, saved: Rule) -> Fields:
    with st.container(horizontal=True):
        most = st.number_input(
            "More than", 1, 100_000, width=180, **part.box("steps_over", saved.steps_over or 20)
        )
        units = {unit: words.capitalize() for unit, words in STEP_UNITS.items()}
        return {"steps_over": most, "steps": rule_boxes.choice(part, "steps", "Counting", units, saved.steps)}


def _scope(part: FormPart, scopes: Mapping[Any, str], start: str) -> str | None:
    names = {scope: words.capitalize() for scope, words in scopes.items()}
    return rule_boxes.choice(part, "own_scope", "In which messages", names, start) or None
