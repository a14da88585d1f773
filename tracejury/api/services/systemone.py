"""System One."""

import uuid
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import Request, Response
from pydantic import BaseModel, Field

from tracejury.api.common import Caller, error_response
from tracejury.api.services.serving import Sent, protocol_router, serve
from tracejury.domain.free_questions import MOST_LEVELS, MOST_OPTIONS, FreeQuestion
from tracejury.workflows import catalog
from tracejury.workflows.scoring_api import settings
from tracejury.workflows.scoring_api.calls import rough_tokens
from tracejury.workflows.scoring_api.decisions import Deciding, Decision, wording

router = protocol_router("System One", lambda message, items: error_response(422, message, detail=items))

Text = str | dict[str, Any] | list[Any]
USUAL_MODEL = "jev-latest"


class NoulCriteria(Sent):
    true: Text | None = None
    false: Text | None = None


class Noul(Sent):
    type: Literal["noul"]
    instructions: Text | None = None
    criteria: NoulCriteria | None = None

    def options(self) -> dict[str, Any]:
        return dict(self.criteria or {})


class Choice(Sent):
    type: Literal["choice"]
    instructions: Text | None = None
    criteria: Annotated[dict[str, Text | None], Field(min_length=1, max_length=MOST_OPTIONS)]

    def options(self) -> dict[str, Any]:
        return self.criteria


class Score(Sent):
    type: Literal["score"]
    instructions: Text | None = None
    criteria: Annotated[list[Text], Field(min_length=1, max_length=MOST_LEVELS)]

    def options(self) -> dict[str, Any]:
        return {str(level): meaning for level, meaning in enumerate(self.criteria)}


Asked = Annotated[Noul | Choice | Score, Field(discriminator="type")]


class SystemOneRequest(Sent):
    model: str | None = None
    state: Text
    questions: Annotated[dict[str, Asked], Field(min_length=1, max_length=1000)]
    assets: Annotated[None, Field(description="Images cannot be read.")] = None


class NoulAnswer(BaseModel):
    """`noul` counts what is not observable as half. The `x_` field says how much that was."""

    type: Literal["noul"] = "noul"
    noul: float
    x_p_not_observable: float | None


class ChoiceAnswer(BaseModel):
    type: Literal["choice"] = "choice"
    choice: str
    confidence: float
    probabilities: dict[str, float]


class ScoreAnswer(BaseModel):
    type: Literal["score"] = "score"
    score: float
    confidence: float
    legend: dict[str, Text]
    probabilities: dict[str, float]


class SystemOneUsage(BaseModel):
    input_tokens: int
    output_tokens: int = 0


class SystemOneResponse(BaseModel):
    model: str
    answers: dict[str, Annotated[NoulAnswer | ChoiceAnswer | ScoreAnswer, Field(discriminator="type")]]
    usage: SystemOneUsage


class ListedModel(BaseModel):
    name: str
    description: str
    release_date: date


class ListedModels(BaseModel):
    models: list[ListedModel]


@router.post("/v1/systemone", response_model=SystemOneResponse)
async def decide(body: SystemOneRequest, context: Caller, request: Request, response: Response) -> Any:
    """Answers yes-or-no, choice and score questions about a text, a conversation or an object."""

    def questions() -> dict[str, FreeQuestion]:
        return {
            name: FreeQuestion(
                one.type,
                wording(one.instructions),
                {key: wording(text) for key, text in one.options().items()},
            )
            for name, one in body.questions.items()
        }

    call, decisions = await serve(
        request, response, context, body.model, lambda call: Deciding(call, body.state, questions())
    )
    response.headers["x-typesafe-request-id"] = uuid.uuid4().hex
    return {
        "model": call.model,
        "answers": {name: _answer(one, decisions[name]) for name, one in body.questions.items()},
        "usage": {"input_tokens": rough_tokens([body.model_dump_json(include={"state", "questions"})])},
    }


@router.get("/v1/models", response_model=ListedModels)
def list_models(context: Caller) -> Any:
    """The scorers that can be named as a call's model. A release date is when the workspace was made."""
    usual, since = settings.load(context).scorer, settings.serving_since(context)
    models = {
        name: f"The scorer “{name}”: {context.scorers.get(profile).model}."
        for name, profile in catalog.profiles(context).items()
        if profile.kind not in ("imported", "rail")
    }
    models.setdefault(USUAL_MODEL, f"Like any name that is no scorer's, it stands for “{usual}”.")
    return {
        "models": [
            {"name": name, "description": text, "release_date": since} for name, text in models.items()
        ]
    }


def _answer(asked: Noul | Choice | Score, decision: Decision) -> dict[str, Any]:
    answer, behind = decision
    if isinstance(asked, Noul):
        return {
            "type": "noul",
            "noul": answer.shares["Yes"],
            "x_p_not_observable": behind and behind.not_observable,
        }
    fields = {"type": asked.type, "confidence": answer.confidence, "probabilities": answer.shares}
    if isinstance(asked, Choice):
        return fields | {"choice": answer.choice}
    return fields | {"score": answer.score, "legend": asked.options()}
