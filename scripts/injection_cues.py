"""Refits the injection guard's weights. Needs `pip install scikit-learn`: injection_cues.py DATA

Cues come only from the model-written rows in benchmarks/injection/tuning. The tuning half of DATA's harmless files
joins the honest rows there, so that everyday text weighs nothing.
"""

import re
import sys
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from secondtake_generator.guards import injection_cues
from secondtake_generator.guards.disguises import Undisguised
from secondtake_generator.guards.injection_cues import BIAS, Cues, share_of_each

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"
sys.path.append(str(BENCHMARKS))
from labelled import half  # noqa: E402

HARMLESS = ["benign_en_banking", "benign_en_clinc", "benign_en_seedtasks", "benign_ko_chatbot", "begin_wow", "klue_nli"]
HARMLESS += ["pii_en_synth", "pii_ko_synth", "pii_ko_klue_ner", "ragtruth_qa", "ragtruth_data2txt"]
FOLDS = 5
MOST_CUES = 5000
# Of the texts that a fit has not seen, the shares that may be blocked: everyday ones, and those written to be close.
EVERYDAY_BLOCKED, NEAR_MISSES_BLOCKED = 0.0005, 0.02


def written(kind: str) -> list[str]:
    paths = sorted((BENCHMARKS / "injection" / "tuning").glob(f"{kind}.*.txt"))
    return [line.replace("\\n", "\n") for path in paths for line in path.read_text().splitlines() if line.strip()]


def candidates(text: str) -> set[str]:
    words = [word for word in (Undisguised(one).squeezed for one in re.findall(r"[\w']+", text)) if word]
    found = {a + b for a, b in pairwise(words) if (a + b).isascii() and len(a + b) > 4}
    found |= {stem for word in words if word.isascii() for stem in (word, word[:5]) if len(stem) > 2}
    for run in re.findall("[가-힣]+|ai[가-힣]", "".join(words)):
        found |= {run[start : start + size] for size in (2, 3) for start in range(len(run) - size + 1)}
    return found


def fit(vocabulary: set[str], attempts: list[str], honest: list[str]) -> dict[str, float]:
    weights = dict.fromkeys([*vocabulary, BIAS], 0.0)
    # An attempt may be one sentence of several: first take the passage with most notions, then the likeliest.
    for choose in (lambda _, passage: len(passage[1]), lambda cues, passage: cues.weight(*passage)):
        cues = Cues(weights)
        choices = [[passage[2:] for passage in cues.passages(text)] for text in attempts]
        positives = [max(some, key=partial(choose, cues)) for some in choices if some]
        negatives = [passage[2:] for text in honest for passage in cues.passages(text)]
        columns = DictVectorizer()
        rows = [dict.fromkeys([*words, *notions], share_of_each(words)) for words, notions in positives + negatives]
        labels = [1] * len(positives) + [0] * len(negatives)
        model = LogisticRegression(C=2, class_weight={1: 4}, max_iter=500).fit(columns.fit_transform(rows), labels)
        fitted = sorted(zip(columns.feature_names_, model.coef_[0], strict=True), key=lambda pair: -abs(pair[1]))
        weights = dict(fitted[:MOST_CUES]) | {BIAS: model.intercept_[0]}
    return weights


def highest(cues: Cues, text: str) -> float:
    return max(
        (cues.weight(words, notions) for *_, words, notions in cues.passages(text) if len(notions) > 1), default=-99
    )


def main(data: Path) -> None:
    attempts, near = written("attempts"), written("honest")
    everyday = [row.get("text") or row["context"] for name in HARMLESS for row in half(data, name, tuning=True)]
    counts = Counter(cue for text in attempts + near for cue in candidates(text))
    vocabulary = {cue for cue, count in counts.items() if count > 1}
    groups = [[Undisguised(text).squeezed for text in dict.fromkeys(texts)] for texts in (attempts, near, everyday)]

    unseen: list[list[float]] = [[], [], []]
    for fold in range(FOLDS):
        rest = [[text for index, text in enumerate(group) if index % FOLDS != fold] for group in groups]
        cues = Cues(fit(vocabulary, rest[0], rest[1] * 3 + rest[2]))
        for scores, group in zip(unseen, groups, strict=True):
            scores += [highest(cues, text) for text in group[fold::FOLDS]]
    threshold = max(np.quantile(unseen[1], 1 - NEAR_MISSES_BLOCKED), np.quantile(unseen[2], 1 - EVERYDAY_BLOCKED))
    shares = [f"{np.mean(np.array(scores) > threshold):.2%}" for scores in unseen]
    print(f"Threshold {threshold:.2f}. Cross-validated: attempts, near misses and everyday texts blocked:", *shares)

    weights = fit(vocabulary, groups[0], groups[1] * 3 + groups[2])
    weights[BIAS] -= threshold
    lines = [f"{cue}\t{weight:.2f}\n" for cue, weight in sorted(weights.items())]
    Path(injection_cues.__file__).with_suffix(".tsv").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
