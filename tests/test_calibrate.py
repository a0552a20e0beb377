"""`secondtake calibrate`."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from harness import rates, writes
from processes import run
from secondtake import InvalidRequest
from secondtake.v1.task_pb2 import Criterion
from secondtake_cli.calibration import labelled
from secondtake_cli.calibration.agreement import agreement, suggestions
from secondtake_core.criteria import completed


def sample(seed, rows=300):
    dice = np.random.default_rng(seed)
    labels = dice.integers(1, 6, rows).astype(float)
    return np.round(labels + dice.normal(0, 1.5, rows), seed % 3), labels, labels >= 3, list(map(str, range(rows)))


@pytest.mark.parametrize("seed", range(6))
def test_the_statistics_agree_with_scikit_learn_and_scipy(seed):
    scores, labels, good, groups = sample(seed)
    found = agreement(scores, labels, good, groups, 3)
    assert {name: one.value for name, one in found.items()} == pytest.approx(
        {
            "auc": roc_auc_score(good, scores),
            "rank_correlation": spearmanr(scores, labels).statistic,
            "balanced_accuracy": balanced_accuracy_score(good, scores >= 3),
            "tie_rate": np.mean(scores[good][:, None] == scores[~good]),
        }
    )
    assert all(one.low <= one.value <= one.high for one in found.values())


def test_copies_of_a_row_do_not_narrow_an_interval():
    scores, labels, good, groups = sample(1)
    once = agreement(scores, labels, good, groups, 3)["auc"]
    copied = agreement(*(np.tile(one, 5) for one in (scores, labels, good)), groups * 5, 3)["auc"]
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_thresholds_are_checked_on_rows_that_they_were_not_fitted_on():
    def on_noise(seed):
        _, _, good, groups = sample(seed, 60)
        fitted = {one.name: one for one in suggestions(np.random.default_rng(seed + 1).random(60), good, groups, 0.5)}
        return fitted["balanced"].balanced_accuracy

    # On its own rows, the best threshold would seem to reach 0.6.
    assert np.mean([on_noise(seed) for seed in range(200)]) == pytest.approx(0.5, abs=0.02)


async def test_a_file_is_scored_by_the_judge_beside_word_overlap(config, sim, tmp_path):
    rows = [
        {"question": f"Question {number}?", "context": "Opening: nine.", "answer": answer, "faithful": label}
        for number in range(10)
        for answer, label in (("It opens at nine.", "yes"), ("It closes at nine.", "no"))
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sim.script(*rates("It opens at nine.", 5, 0.85), *rates("It closes at nine.", 5, 0.7))
    arguments = ("calibrate", tmp_path / "rows.jsonl", "--config", config(), "--plot", tmp_path / "roc.svg")
    report = json.loads((await run(*arguments, "--json")).out)
    judge, digit = report["scorers"]["judge"], report["scorers"]["plain_digit"]
    assert (judge["auc"]["value"], digit["auc"]["value"], digit["tie_rate"]["value"]) == (1, 0.5, 1)
    current, balanced = judge["thresholds"][:2]
    assert (current["retake_rate"], balanced["threshold"], balanced["cost_factor"]) == (0, 0.775, 1.5)
    assert {"judge", "overlap"} <= set(ElementTree.parse(tmp_path / "roc.svg").getroot().itertext())


async def test_users_thumbs_serve_as_labels(start, sim):
    services = await start()
    for number, (relevance, thumb) in enumerate([(5, "up"), (4, "up"), (4.5, "down"), (3, "down")]):
        sim.script(*writes(f"Answer {number}."), *rates(f"Answer {number}.", relevance, 1))
        await services.client.submit_feedback((await services.ask(f"Question {number}?")).request_id, thumb)
    await services.ask("With no thumb?")
    out = (await run("calibrate", "--feedback", "--config", services.config)).out
    assert "relevance: 4 answers, 2 of them good." in out
    assert "AUC 0.75" in " ".join(out.split())


def read(tmp_path, text):
    (path := Path(tmp_path / "rows.csv")).write_bytes(text.encode())
    return labelled.from_rows(labelled.read_labelled(path), completed(Criterion(name="faithfulness")))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffQuestion;Context;Answer;Faithful\r\n"
        "When?;At nine, daily.;Nine.;TRUE\r\n;;;\r\n언제?;아홉 시;열 시;FALSE\r\n",
        "Labels for January\n\nanswer\tlabel\tquestion\tcontext\n"
        "Nine.\tYes\tWhen?\tAt nine, daily.\n열 시\tX\t언제?\t아홉 시\n",
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_is_the_clean_one(tmp_path, text):
    clean = 'question,context,answer,faithful\nWhen?,"At nine, daily.",Nine.,1\n언제?,아홉 시,열 시,0\n'
    assert read(tmp_path, text) == read(tmp_path, clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("context,answer,faithful\nA,B,yes\nA,C,perhaps", "line 3: `faithful` is 'perhaps'"),
        ("context,answer,faithful\nA,,yes", "line 2: has no `answer`"),
        ("question,source,answer,faithful\nA?,B,C,yes", "line 2: has no `context`"),
        ("question,answer\nA?,B", "line 2: has no label"),
    ],
)
def test_a_wrong_file_is_refused_by_row_and_cause(tmp_path, text, message):
    with pytest.raises(InvalidRequest, match=message):
        read(tmp_path, text)
