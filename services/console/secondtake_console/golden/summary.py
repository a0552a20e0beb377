"""A run's results as figures. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from secondtake.v1 import golden_pb2 as pb
from secondtake.v1.console_pb2 import Figure
from secondtake_console.golden.grading import deciding
from secondtake_console.intervals import share_figure
from secondtake_core.names import CHANGES
from secondtake_core.usage import summed


def finish(run: pb.GoldenRun, results: Sequence[pb.CaseResult]) -> None:
    run.state = pb.RUN_STATE_FINISHED
    run.figures.extend(_figures([result.trials for result in results]))
    if run.base:
        run.base_figures.extend(_figures([result.base_trials for result in results]))
        changes = Counter(result.change for result in results)
        run.changes.update({name: changes[change] for change, name in CHANGES.items() if change})  # type: ignore[index]
        run.passed = bool(results) and not (changes[pb.CHANGE_BROKEN] or changes[pb.CHANGE_UNJUDGED])
    else:
        run.passed = bool(results) and all(deciding(result.trials).grade == pb.GRADE_PASSED for result in results)


def _figures(by_case: Sequence[Sequence[pb.Trial]]) -> list[Figure]:
    trials = list(map(deciding, by_case))
    grades, counts, scores = Counter(trial.grade for trial in trials), Counter[str](), defaultdict(list)
    for trial in trials:
        counts.update(dict(trial.counts))
        for score in trial.scores:
            scores[score.criterion].append(score.value)
    spent = summed([trial.usage for own in by_case for trial in own])
    return [
        share_figure("pass_rate", "Pass rate", grades[pb.GRADE_PASSED], len(trials)),
        Figure(key="passed", label="Passed", unit="count", value=grades[pb.GRADE_PASSED]),
        Figure(key="failed", label="Failed", unit="count", value=grades[pb.GRADE_FAILED]),
        Figure(key="unjudged", label="Not judged", unit="count", value=grades[pb.GRADE_UNJUDGED]),
        *(
            Figure(key=f"scores.{name}", label=name.capitalize(), unit="score", value=fmean(scores[name]))
            for name in sorted(scores)
        ),
        share_figure("retrieval_recall", "Retrieval recall", counts["found"], counts["to_find"]),
        share_figure("detection_rate", "Detection rate", counts["detected"], counts["expected"]),
        share_figure("accuracy", "Accuracy", counts["right"], counts["detected"] + counts["extra"]),
        Figure(
            key="p50",
            label="Median time",
            unit="seconds",
            value=median(one.seconds for one in trials) if trials else None,
        ),
        Figure(key="cost_usd", label="Cost", unit="usd", value=spent.cost_usd if spent.HasField("cost_usd") else None),
    ]
