"""How well the overlap scorer tells faithful answers from unfaithful ones, on labelled JSON Lines files.

Rows hold `question`, `context`, `answer` and `labels.faithful`. The scorer's constants were chosen on one half of
each file, split by `group`; this reports the other half, or the first with --tuning-half.
"""

import argparse
from pathlib import Path

from sklearn.metrics import roc_auc_score

from labelled import half
from secondtake.v1.inputs_pb2 import Document, Inputs
from secondtake.v1.take_pb2 import StepOutput
from secondtake_judge import overlap

FILES = ("ragtruth_qa", "ragtruth_data2txt", "begin_wow", "klue_nli")


def line(name: str, good: list[float], bad: list[float], threshold: float) -> str:
    passed = [sum(score >= threshold for score in scores) / len(scores) for scores in (good, bad)]
    auc = roc_auc_score([1] * len(good) + [0] * len(bad), good + bad)
    return f"| {name} | {len(good) + len(bad)} | {auc:.2f} | {passed[0]:.0%} | {passed[1]:.0%} |"


def scored(scorer, row: dict, answer: str) -> float:
    inputs = Inputs(question=row["question"], documents=[Document(text=row["context"])])
    return scorer(inputs, [StepOutput(output=answer)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"a folder with {', '.join(FILES)} as .jsonl")
    parser.add_argument("--tuning-half", action="store_true")
    options = parser.parse_args()
    print("| Data | Rows | AUC | Good answers passed | Bad answers passed |\n|---|---|---|---|---|")
    for name in FILES:
        rows = half(options.data, name, options.tuning_half)
        good, bad = (
            [
                scored(overlap.faithfulness, row, row["answer"])
                for row in rows
                if bool(row["labels"]["faithful"]) is label
            ]
            for label in (True, False)
        )
        print(line(f"faithfulness, `{name}`", good, bad, 0.6))
        if name == "ragtruth_qa":
            others = rows[len(rows) // 2 :] + rows[: len(rows) // 2]
            own = [scored(overlap.relevance, row, row["answer"]) for row in rows]
            swapped = [scored(overlap.relevance, row, other["answer"]) for row, other in zip(rows, others, strict=True)]
            print(line(f"relevance, `{name}` against other questions' answers", own, swapped, 0.5))


if __name__ == "__main__":
    main()
