"""Scores with no model, from the words that an answer shares with its inputs. Each is from 0 to 1."""

import math
import re
from collections.abc import Sequence

from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.take_pb2 import StepOutput
from secondtake_core.text.citations import prose_only
from secondtake_core.text.words import content_words
from secondtake_judge.prompts import own_instructions

_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
_LIST_NUMBER = re.compile(r"^\W*\d{1,2}[.)]\s", re.M)
# A question's first few content words name its subject; an answer need not repeat a long one whole.
_WORDS_OF_A_SUBJECT = 8
# A wrong figure does more harm than a new word, and is less often a paraphrase.
_FIGURE_WEIGHT = 3


def faithfulness(inputs: Inputs, steps: Sequence[StepOutput]) -> float:
    """Falls with each word that no input holds, and reaches the default threshold at an allowance for paraphrase."""
    sources = [inputs.question, inputs.variables_json, *own_instructions(steps)]
    sources += [turn.text for turn in inputs.history] + [f"{one.title}\n{one.text}" for one in inputs.documents]
    written = _words_written("\n".join(step.output for step in steps))
    new = written - set(content_words("\n".join(sources)))
    figures = sum(word[0].isdigit() for word in new)
    # Without documents the advice may be new, so only figures are held against the answer.
    unsupported = len(new) + (_FIGURE_WEIGHT - 1) * figures if inputs.documents else figures
    allowance = _allowance(len(written))
    return float(0.6 ** (unsupported / allowance))


def _allowance(words: int) -> float:
    return max(1.0, 0.42 * math.pow(words, 0.85))


def relevance(inputs: Inputs, steps: Sequence[StepOutput]) -> float:
    """Rises with the share of the question's words in the answer, or in the sentence that the answer draws on."""
    if asked := set(content_words(inputs.question)):
        written = _words_written("\n".join(step.output for step in steps))
        return _coverage(asked, written | _closest_sentence(written - asked, inputs))
    pairs = zip(own_instructions(steps), steps, strict=True)
    return min(_coverage(set(content_words(asked)), _words_written(step.output)) for asked, step in pairs)


def _coverage(asked: set[str], written: set[str]) -> float:
    return math.sqrt(min(1.0, len(asked & written) / max(1, min(len(asked), _WORDS_OF_A_SUBJECT))))


def _closest_sentence(written: set[str], inputs: Inputs) -> set[str]:
    """So that "At 9 pm." counts as being about what the sentence that says 9 pm is about."""
    sentences = [set(content_words(part)) for one in inputs.documents for part in _SENTENCE_END.split(one.text)]
    closest = max(sentences, key=lambda sentence: len(sentence & written), default=set[str]())
    return closest if 2 * len(closest & written) > len(written) else set()


def _words_written(output: str) -> set[str]:
    return set(content_words(_LIST_NUMBER.sub("", prose_only(output))))
