"""Works out what a run would score, how long it would take and what it would cost."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, cast

from tracejury.domain.definitions import Rubric
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.questions import Question
from tracejury.formats.input_schemas import complaint, named_fields
from tracejury.scorers import Request
from tracejury.scorers.local import machine
from tracejury.scorers.protocol import Estimate
from tracejury.store import runs, students, traces, workloads
from tracejury.store.summaries import INSIDE, OUTSIDE, Target
from tracejury.store.workloads import Pending, Workload
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.exploring import parts
from tracejury.workflows.exploring.parts import Part
from tracejury.workflows.scoring import escalating
from tracejury.workflows.scoring.asking import StoredLedger, cannot_answer, in_money
from tracejury.workflows.scoring.briefing import briefer
from tracejury.workflows.scoring.escalating import Escalation
from tracejury.workflows.scoring.students import Fast

if TYPE_CHECKING:
    from tracejury.scorers.hosted.service import Service

SAMPLE_SECONDS = 600
_MEASURED_TRACES, _MEASURED_CHARACTERS = 50, 3_000_000
_SCANNED_TRACES = 500
_LEAST_BUDGET = 1.0


@dataclass(frozen=True)
class Plan:
    """What a run would do. `timed` says whether the estimate rests on earlier runs.

    `calls` and `cost` leave out what stored replies will save. `withheld` counts the pairs that will not be
    sent, because a call for them failed and may have been charged. With `resend`, there are none.
    `most` is what one call could cost at worst. `escalated` counts the pairs that would go to the judge.
    Unless it `is_exact`, that includes all which the local model has yet to score. `by_students` counts the
    pairs that have a student's answer.
    """

    scorer: NamedScorer
    workload: Workload
    traces: int
    pairs: int
    seconds: float
    timed: bool
    calls: int
    cost: float | None
    caveat: str | None
    withheld: int = 0
    resend: bool = False
    most: float = 0
    outdated: int = 0
    escalation: Escalation | None = None
    escalated: int = 0
    is_exact: bool = True
    by_students: int = 0
    fast: Fast | None = None

    @property
    def payer(self) -> NamedScorer:
        return self.escalation.judge if self.escalation else self.scorer

    @property
    def part_in_words(self) -> str:
        """Empty with no filter."""
        if not (members := self.workload.members):
            return ""
        inside, where = members.codes.count(INSIDE), parts.quoted(self.workload.filter)
        if not inside:
            return f"No trace meets {where}."
        return f"Traces that meet {where}: {inside:,} of {inside + members.codes.count(OUTSIDE):,}."

    @property
    def roomy_budget(self) -> float:
        """The last call too needs room for its worst case."""
        return 2 * (self.cost or 0) + self.most

    @property
    def usual_budget(self) -> float | None:
        """With none given. A judge may think for far longer than was estimated, so it always has one."""
        profile = self.payer.profile
        if profile.budget is None and profile.can.writes and self.cost:
            return max(self.roomy_budget, _LEAST_BUDGET)
        return profile.budget

    @property
    def is_paid(self) -> bool:
        """A price that is unknown may not be zero."""
        return self.calls > 0 and self.cost != 0

    @property
    def price_in_words(self) -> str:
        cost = (
            "at a price that is not known"
            if self.cost is None
            else f"for about {in_money(self.cost, self.payer.scorer.unit)}"
        )
        calls = (
            "One call"
            if self.calls == 1
            else f"{'About' if self.is_exact else 'At most'} {self.calls:,} calls"
        )
        return f"{calls}, {cost if self.is_paid else 'free'}."

    @property
    def withheld_in_words(self) -> str:
        count = "1 result is" if self.withheld == 1 else f"{self.withheld:,} results are"
        return f"{count} held back, after calls that failed and may have been charged." * bool(self.withheld)

    @property
    def timing_in_words(self) -> str:
        """Empty once it is `timed`."""
        if self.timed:
            return ""
        if self.payer.profile.can.is_model:
            return "The time is from a short test of this machine, and the first run will refine it."
        return "The time is a rough guess, until this scorer has been timed."

    @property
    def outdated_in_words(self) -> str:
        count = "1 result was" if self.outdated == 1 else f"{self.outdated:,} results were"
        words = f"{count} judged before the guidance or examples changed, and will be judged again."
        return words * bool(self.outdated)

    def traces_in(self, seconds: float) -> int:
        """The size of a random sample that fits in the time."""
        return min(self.traces, max(1, int(self.traces * seconds / max(self.seconds, 1e-9))))


def plan(
    context: Context,
    dataset: str,
    singles: Sequence[str] = (),
    rubrics: Sequence[str] = (),
    *,
    scorer: str = DEFAULT_SCORER,
    sample: int | None = None,
    share: float = 1,
    after_trace_id: int = 0,
    resend: bool = False,
    escalate: str = "",
    whole: bool = False,
    where: str | Part = "",
    keeps_students: bool = False,
) -> Plan:
    """Count and time the pairs that have no answer, in all traces or a random `sample` or `share` of them.

    The judge `escalate` then takes what is declined or doubted, or with `whole` all of it. The traces that
    meet `where` are fixed here, because a filter on results would meet others as the run goes.
    """
    if whole and not escalate:
        raise TraceJuryError("Only an escalation can be whole. Name the judge to escalate to.")
    dataset_id, current = context.dataset(dataset).id, catalog.load(context)
    named = catalog.scorer(context, scorer)
    if not singles and not rubrics:
        singles, rubrics = answerable(context, named, *current.usual_selection(context.dataset(dataset).name))
    if not (questions := current.select(singles, rubrics)):
        is_narrowed = any(definition.datasets for definition in current.active)
        raise TraceJuryError(
            "There is nothing to score with this scorer. "
            "Define a behavior, or name the built-in rubric, rail."
            + " What is narrowed to other datasets is scored only if you name it."
            * is_narrowed
        )
    check_askable(context, named, [saved.question for saved in questions], map(current.rubric, rubrics))
    workload = Workload(
        dataset_id, named.id, tuple(saved.version.id for saved in questions), after_trace_id=after_trace_id
    )
    if part := parts.find(context, dataset, where, scorer) if isinstance(where, str) else where:
        workload = workload._replace(filter=part.where, members=part.members)
    workload = workload.sampled(share)._replace(keeps_students=keeps_students)
    to = escalating.escalation(context, named, escalate, whole=whole) if escalate else None
    if sample is not None:
        if sample < 1:
            raise TraceJuryError("A sample needs at least one trace.")
        drawn = [one.shuffle for one in workloads.pending(context.database.connection, workload, sample)]
        if to:
            asked = {saved.version.id: saved.question for saved in questions}
            upcoming = (
                one.shuffle for one in escalating.candidates(context, to, workload, asked) if one.causes
            )
            drawn = sorted({*drawn, *islice(upcoming, sample)})[:sample]
        workload = workload._replace(last_shuffle=drawn[-1]) if drawn else workload
    planned = measure(context, named, workload, questions, resend=resend)
    return with_escalation(context, planned, to, questions) if to else planned


def answerable(
    context: Context, named: NamedScorer, singles: Iterable[str], rubrics: Iterable[str]
) -> tuple[list[str], list[str]]:
    """Those of these definitions that the scorer can answer."""
    current, ledger = catalog.load(context), StoredLedger(context, named)

    def can_answer(questions: Sequence[SavedQuestion]) -> bool:
        return not any(cannot_answer(ledger, saved.question) for saved in questions)

    return (
        [one for one in singles if can_answer(current.select([one], ()))],
        [one for one in rubrics if can_answer(current.dimensions(one))],
    )


def check_askable(
    context: Context, named: NamedScorer, questions: Iterable[Question], rubrics: Iterable[Rubric]
) -> None:
    """Refuse what the scorer cannot answer, and rubrics whose init_parameters are not met."""
    for question in questions:
        if why := cannot_answer(StoredLedger(context, named), question):
            raise TraceJuryError(f"“{question.key}” cannot be scored. {why}")
    for rubric in rubrics:
        if schema := rubric.input_schema("init_parameters"):
            ours = dict.fromkeys(["model", "deployment_name"], named.scorer.model)
            ours |= dict.fromkeys(["threshold", "pass_threshold"], rubric.pass_threshold)  # type: ignore[arg-type]
            wanted = named_fields(schema)
            if wrong := complaint(
                schema, {name: ours[name] for name in wanted if name in ours} | rubric.parameters
            ):
                raise TraceJuryError(
                    f"“{rubric.id}” does not meet its init_parameters ({wrong}). Set its parameters."
                )


def request_for(context: Context, pending: Pending, questions: Mapping[int, Question]) -> Request:
    trace = traces.load(context.database.connection, pending.revision_id)
    return Request(trace, tuple(questions[version_id] for version_id in pending.version_ids))


def in_words(seconds: float) -> str:
    if seconds < 50:
        return "under a minute"
    for unit, size, limit in (("minute", 60, 90), ("hour", 3600, 48)):
        if (count := max(1, round(seconds / size))) < limit:
            return f"about {count} {unit}{'s' * (count > 1)}"
    return f"about {round(seconds / 86400)} days"


def measure(
    context: Context,
    named: NamedScorer,
    workload: Workload,
    questions: Sequence[SavedQuestion],
    *,
    resend: bool = False,
) -> Plan:
    # Exact rules cost nothing, and take next to no time.
    by_version = {saved.version.id: saved.question for saved in questions if not saved.question.wording.rule}
    asked = workload._replace(version_ids=tuple(by_version))
    with context.database.snapshot() as db:
        trace_count, pairs = workloads.count_pending(db, workload)
        asked_count = (
            trace_count if asked == workload else workloads.count_pending(db, asked)[0] if by_version else 0
        )
        held = {} if resend else _withheld(context, named, asked, by_version, asked_count)
        others = asked_count - len(held)
        examples = (
            workloads.examples(db, asked, min(asked_count, _MEASURED_TRACES + len(held))) if others else ()
        )
        sizes = _sizes(
            context, named, (each for each in examples if each.revision_id not in held), by_version
        )
        outdated = sum(
            workloads.count_outdated(db, Target(*workload[:2], version), workload.members)
            for version in by_version
        )
        by_students = sum(
            students.counts(db, Target(*workload[:2], version), workload.members).total()
            for version in by_version
        )
        speed = runs.measured_speed(db, named.id)
    # The examples stand for all traces but those with something withheld, whose remainders are known.
    weighted = [(others / len(sizes), size) for size in sizes] + [(1, size) for _, size in held.values()]
    calls = sum(weight * size.calls for weight, size in weighted)
    cost = sum(weight * (size.cost or 0) for weight, size in weighted)
    is_priced = all(size.cost is not None for _, size in weighted)
    if named.profile.can.is_hosted and not calls and others > len(sizes):
        calls, is_priced = others - len(sizes), False  # Those measured need no call, but the rest may.
    work = sum(weight * size.work for weight, size in weighted)
    return Plan(
        named,
        workload,
        trace_count,
        pairs,
        seconds=work and work / (speed or _first_speed(named)),
        timed=speed is not None or not asked_count,
        calls=round(calls),
        cost=cost if is_priced else None,
        caveat=named.scorer.caveat(StoredLedger(context, named)),
        withheld=sum(count for count, _ in held.values()),
        resend=resend,
        most=max((size.most for _, size in weighted), default=0),
        outdated=min(pairs, outdated),
        by_students=0 if workload.keeps_students else min(pairs, by_students),
    )


def _first_speed(named: NamedScorer) -> float:
    """Before any run. A service cannot be timed without paying it, but this machine can."""
    return named.scorer.usual_speed * (machine.relative_speed() if named.profile.can.is_model else 1)


def with_escalation(
    context: Context,
    planned: Plan,
    to: Escalation,
    questions: Sequence[SavedQuestion],
    *,
    is_rough: bool = False,
) -> Plan:
    """The first traces of the random order stand for the rest. If it `is_rough`, it may overlook a few."""
    judge, by_version = to.judge, {saved.version.id: saved.question for saved in questions}
    with context.database.snapshot() as db:
        seen, upcoming = [], escalating.candidates(context, to, planned.workload, by_version)
        for candidate in upcoming:
            seen.append(candidate)
            if len(seen) >= _SCANNED_TRACES and (is_rough or candidate.causes):
                break
        checked = sum(one.is_checked for one in seen)  # They come first, so they stand only for themselves.
        scale = (workloads.count_in_range(db, planned.workload) - checked) / max(1, len(seen) - checked)
        wanted = [(1 if one.is_checked else scale, one) for one in seen if one.causes]
        spread = [one.pending for _, one in wanted[:: len(wanted) // _MEASURED_TRACES or 1]]
        sizes, speed = _sizes(context, judge, spread, by_version), runs.measured_speed(db, judge.id)
    weight = sum(share for share, _ in wanted) / max(1, len(sizes))
    return replace(
        planned,
        seconds=planned.seconds
        + weight * sum(size.work for size in sizes) / (speed or judge.scorer.usual_speed),
        timed=planned.timed and (speed is not None or not sizes),
        calls=round(weight * sum(size.calls for size in sizes)),
        cost=None
        if any(size.cost is None for size in sizes)
        else weight * sum(size.cost or 0 for size in sizes),
        most=max((size.most for size in sizes), default=0),
        caveat=judge.scorer.caveat(StoredLedger(context, judge)),
        escalation=to,
        escalated=round(sum(share * len(one.causes) for share, one in wanted)),
        is_exact=not any(escalating.UNSCORED in one.causes.values() for _, one in wanted),
    )


def _sizes(
    context: Context, named: NamedScorer, examples: Iterable[Pending], questions: Mapping[int, Question]
) -> list[Estimate]:
    sizes, characters, briefed = [], 0, briefer(context, named.profile)
    for pending in islice(examples, _MEASURED_TRACES):
        request = request_for(context, pending, questions)
        sizes.append(named.scorer.estimate(briefed(request)))
        if (characters := characters + len(request.trace.messages_json)) > _MEASURED_CHARACTERS:
            break
    return sizes


def _withheld(
    context: Context, named: NamedScorer, asked: Workload, questions: Mapping[int, Question], trace_count: int
) -> dict[int, tuple[int, Estimate]]:
    """By revision, where there are any: how many of its pairs are withheld, and the size of the rest."""
    if not named.profile.may_charge:
        return {}
    db, ledger = context.database.connection, StoredLedger(context, named)
    service, found = cast("Service", named.scorer), {}
    # A call that died with its process left no failure, so where few traces are left all are looked at.
    is_few = trace_count <= _MEASURED_TRACES
    for pending in (
        workloads.examples(db, asked, trace_count) if is_few else workloads.failed_revisions(db, asked)
    ):
        request = request_for(context, pending, questions)
        if withheld := service.withheld(request, ledger):
            sendable = tuple(question for question in request.questions if question.key not in withheld)
            found[pending.revision_id] = len(withheld), service.estimate(replace(request, questions=sendable))
    return found
