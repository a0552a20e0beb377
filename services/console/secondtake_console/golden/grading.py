"""How an answer to a case did, and what two versions' answers show. No I/O."""

import json
from collections.abc import Sequence
from contextlib import suppress

from secondtake.v1 import golden_pb2 as pb
from secondtake.v1 import take_pb2
from secondtake.v1.router_pb2 import AnswerResponse
from secondtake.v1.take_pb2 import Score, Take
from secondtake.v1.trial_pb2 import RunTrialResponse
from secondtake_console.golden.facts import states
from secondtake_console.golden.fields import Comparison
from secondtake_core.text.questions import wording


def graded(expected: pb.Expected, response: RunTrialResponse, has_criteria: bool) -> pb.Trial:
    """On all but the reference answer, which takes a judge."""
    answer = response.answer
    chosen = next((take for take in answer.takes if take.chosen), Take())
    trial = pb.Trial(text=response.masked_text, request_id=answer.request_id, scores=chosen.scores, usage=answer.usage)
    if answer.verdict == take_pb2.VERDICT_UNAVAILABLE:
        return unjudged(trial, f"no model answered ({chosen.problem})")
    _check_documents(trial, expected.should_find, answer)
    if expected.should_abstain:
        trial.problems.extend([] if answer.verdict == take_pb2.VERDICT_ABSTAINED else ["it should have abstained"])
    else:
        trial.problems.extend(_shortfalls(answer, chosen))
        # A fixed reply states nothing.
        text = answer.text if answer.outputs else ""
        trial.problems.extend(f"it does not state “{fact}”" for fact in expected.must if not states(text, fact))
        trial.problems.extend(f"it states “{fact}”" for fact in expected.must_not if states(text, fact))
        if expected.fields_json:
            _check_fields(trial, expected, text, response.masked_text)
    trial.grade = pb.GRADE_FAILED if trial.problems else pb.GRADE_PASSED
    if answer.verdict == take_pb2.VERDICT_UNJUDGED and not trial.problems:
        if has_criteria:
            return unjudged(trial, f"no judge scored it ({chosen.problem})")
        if not expected.ByteSize():
            return unjudged(trial, "the task has no criteria, and the case expects nothing")
    return trial


def unjudged(trial: pb.Trial, why: str) -> pb.Trial:
    trial.grade = pb.GRADE_UNJUDGED
    trial.problems.append(why)
    return trial


def add_reference_score(trial: pb.Trial, score: Score | None, problem: str) -> None:
    if score is None:
        if trial.grade == pb.GRADE_PASSED:
            unjudged(trial, f"no judge compared it with the reference ({problem})")
        return
    score.criterion = "reference"
    trial.scores.append(score)
    if score.value < score.threshold:
        trial.grade = pb.GRADE_FAILED
        trial.problems.append(f"it does not say what the reference does ({score.value:.2f}, needs {score.threshold:g})")


def needs_another_try(result: pb.CaseResult) -> bool:
    """Of a comparison, after one answer from each version."""
    own, base = result.trials[0].grade, result.base_trials[0].grade
    return own != base or own == pb.GRADE_UNJUDGED


def change_in(result: pb.CaseResult) -> pb.Change.ValueType:
    own, base = ({one.grade for one in trials} - {pb.GRADE_UNJUDGED} for trials in (result.trials, result.base_trials))
    if all(one.refused for one in (*result.trials, *result.base_trials)):
        return pb.CHANGE_UNJUDGED
    if not own or (not base and own != {pb.GRADE_PASSED}):
        return pb.CHANGE_UNJUDGED
    if len(own) > 1 or len(base) > 1:
        return pb.CHANGE_FLAKY
    if not base or own == base:
        return pb.CHANGE_UNCHANGED
    if own == {pb.GRADE_PASSED}:
        return pb.CHANGE_FIXED
    # One failure is not yet a broken case, and neither is it a pass.
    return pb.CHANGE_BROKEN if all(one.grade == pb.GRADE_FAILED for one in result.trials) else pb.CHANGE_UNJUDGED


def is_notable(result: pb.CaseResult) -> bool:
    """Whether it changed; or, with nothing to compare it with, did not pass."""
    return result.change != pb.CHANGE_UNCHANGED if result.change else deciding(result.trials).grade != pb.GRADE_PASSED


def deciding(trials: Sequence[pb.Trial]) -> pb.Trial:
    """The first that could be judged. A later one would favour the cases that were run again."""
    return next((trial for trial in trials if trial.grade != pb.GRADE_UNJUDGED), trials[0])


def _shortfalls(answer: AnswerResponse, chosen: Take) -> list[str]:
    low = [one for one in chosen.scores if one.value < one.threshold]
    problems = [f"{one.criterion} is {one.value:.2f} and needs {one.threshold:g}" for one in low]
    if answer.verdict == take_pb2.VERDICT_ABSTAINED:
        return ["it abstained", *problems]
    if answer.verdict == take_pb2.VERDICT_BLOCKED:
        return [f"it was blocked ({', '.join(sorted({one.guard for one in answer.findings}))})"]
    return problems or ["it was cut short"] * (answer.verdict == take_pb2.VERDICT_BELOW_THRESHOLD)


def _check_documents(trial: pb.Trial, wanted: Sequence[str], answer: AnswerResponse) -> None:
    # The built-in search numbers a file's passages after a "#".
    names = {wording(name) for one in answer.sources for name in (one.id, one.id.partition("#")[0], one.title)}
    missed = [name for name in wanted if wording(name) not in names]
    trial.problems.extend(f"the search did not find {name}" for name in missed)
    trial.counts.update({"to_find": len(wanted), "found": len(wanted) - len(missed)} if wanted else {})


def _check_fields(trial: pb.Trial, expected: pb.Expected, text: str, masked: str) -> None:
    comparison, got = Comparison(expected.tolerance), None
    with suppress(ValueError):
        got = json.loads(text)
    comparison.add(json.loads(expected.fields_json), got)
    trial.counts.update(comparison.counts)
    if text and got is None:
        trial.problems.append("it is not JSON")
    elif comparison.problems:
        # They quote the answer, which may be stored only as it was masked.
        trial.problems.extend(comparison.problems if text in ("", masked) else ["its fields are not the expected ones"])
