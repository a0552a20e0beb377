"""A step and a request's inputs to the prompt that a model gets."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from secondtake import InvalidRequest
from secondtake.v1.generator_pb2 import GenerateRequest
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.task_pb2 import Step
from secondtake_core.images import Picture
from secondtake_core.inputs import variables_of
from secondtake_core.privacy.placeholders import placeholders
from secondtake_core.providers.provider import Prompt
from secondtake_core.steps import QUESTION
from secondtake_core.templates import names_in, render, required_names
from secondtake_core.text.fences import FENCE_RULE, fence_documents

_NO_ANSWER = "NO_ANSWER"
_FROM_DOCUMENTS = "Answer only from the numbered documents."
_CITE = (
    "End each sentence with the number of the document that supports it, in square brackets. "
    f"If the documents do not hold the answer, reply with {_NO_ANSWER} and nothing else."
)
_PLACEHOLDERS = (
    "Labels in capitals and square brackets stand for personal values. "
    "Where you need such a value, write its label exactly as it is: the reader will see the value."
)
_WITHHELD = " Never repeat another person's id, account, card or mobile number from a document."
_MARKER_ALONE = re.compile(r"(?:^|[.!?:] )[ *`\"'\[(]{0,6}NO\\?_ANSWER[ *`\"'\])]{0,6}(?:$|[.:\[–—-])", re.M)


def lacks_answer(output: str) -> bool:
    """Whether the marker stands as a sentence of its own, and not as a word that an answer is about."""
    return "NO" in output and _MARKER_ALONE.search(output) is not None


def template_values(steps: Sequence[Step], inputs: Inputs) -> dict[str, Any]:
    """What the first step sees. Raises InvalidRequest now for what a later step would miss, before money is spent."""
    values = variables_of(inputs)
    for name in (QUESTION, *(step.name for step in steps)):
        if name in values:
            owner = "the request's own field" if name == QUESTION else "a step"
            raise InvalidRequest("variables_json", f"{name!r} is the name of {owner}, and cannot be a variable's")
    values[QUESTION] = inputs.question
    rehearsal = values | {step.name: _NotWrittenYet() for step in steps}
    for step in steps:
        try:
            rendered(step, rehearsal, inputs)
        except TemplateFault as fault:
            if fault.missing or not (names_in(step.system) | names_in(step.prompt)) - values.keys():
                raise fault.as_invalid_request() from None
            # A stand-in cannot be computed with, so the rest of the template is read instead of run.
            if absent := (required_names(step.system) | required_names(step.prompt)) - rehearsal.keys():
                raise _missing(step, f"the variable {min(absent)!r}").as_invalid_request() from None
    return values


class _NeedsRealOutput(jinja2.TemplateRuntimeError):
    pass


class _NotWrittenYet(jinja2.ChainableUndefined):
    """Stands in for an earlier step's output."""

    def __init__(self) -> None:
        super().__init__(exc=_NeedsRealOutput)

    def __str__(self) -> str:
        return "…"


class TemplateFault(Exception):
    """A step's templates do not work on these values."""

    def __init__(self, step: Step, field: str, problem: str, missing: bool = False) -> None:
        super().__init__(f"step {step.name!r} {problem}")
        self.field = field
        self.missing = missing

    def as_invalid_request(self) -> InvalidRequest:
        return InvalidRequest(self.field, str(self), "MISSING_VARIABLE" if self.missing else "INVALID_FIELD")


def _missing(step: Step, what: str) -> TemplateFault:
    return TemplateFault(step, "variables_json", f"needs {what}, which is missing", missing=True)


def rendered(step: Step, values: Mapping[str, Any], inputs: Inputs) -> tuple[str, str]:
    """The step's system and user text."""
    try:
        system, user = render(step.system, values), render(step.prompt, values)
    except jinja2.UndefinedError as error:
        if wrong := re.match(r"'(str|int|float|bool|list) object' has no attribute (.*)", str(error)):
            problem = f"reads {wrong[2]} of a variable that must be a JSON object, and is a {wrong[1]}"
            raise TemplateFault(step, "variables_json", problem, missing=True) from None
        problem = re.sub(r"'.*' has no attribute (.*)|(.*) is undefined", r"the variable \1\2", str(error))
        raise _missing(step, problem) from None
    except (jinja2.TemplateError, ArithmeticError, LookupError, TypeError, ValueError, AttributeError) as error:
        problem = f"got a value of a kind that its template cannot use ({type(error).__name__})"
        raise TemplateFault(step, "variables_json", problem) from None
    system = f"{system}\n\n{step.system_addition}".strip()
    if not user and not inputs.images:
        if QUESTION in names_in(step.prompt):
            raise TemplateFault(step, QUESTION, "needs a question, and it is empty")
        raise TemplateFault(step, "variables_json", "has an empty prompt with these values")
    return system, user


def with_unread_question(user: str, steps: Sequence[Step], question: str) -> str:
    """The last step's user text. What a user asks must reach the model, also where no template names it."""
    is_read = any(QUESTION in names_in(source) for step in steps for source in (step.system, step.prompt))
    return user if is_read else f"{user}\n\n{question}".strip()


def prompt_for(
    step: Step, system: str, user: str, request: GenerateRequest, pictures: Sequence[Picture], withheld: set[str]
) -> Prompt:
    rules = [system]
    documents = fence_documents(request.inputs.documents)
    if documents:
        # JSON has no room for citations or a marker.
        rules.append(" ".join([_FROM_DOCUMENTS, FENCE_RULE] + ([] if step.schema_json else [_CITE])))
    if step.schema_json:
        rules.append(f"Reply with one JSON object that matches this JSON Schema:\n{step.schema_json}")
    if any(
        any(placeholders(text)) for text in (system, user, *documents, *(one.text for one in request.inputs.history))
    ):
        rules.append(_PLACEHOLDERS + (_WITHHELD if withheld else ""))
    if request.earlier_findings:
        faults = "\n".join(f"- {finding.detail}" for finding in request.earlier_findings)
        rules.append(f"An earlier reply was rejected. Avoid its faults:\n{faults}")
    return Prompt(
        system="\n\n".join(filter(None, rules)),
        user="\n\n".join(filter(None, [*documents, user])),
        history=request.inputs.history,
        pictures=pictures,
        schema_json=step.schema_json,
        max_tokens=step.max_tokens or None,
        temperature=step.temperature if step.HasField("temperature") else None,
    )
