"""What the guards catch, what they mark wrongly, and how fast they are, with Presidio beside them.

The rules were tuned on one half of each file; this reports the other half, or the first with --tuning-half.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from labelled import half, read
from secondtake.v1.guards_pb2 import GuardPolicy
from secondtake.v1.inputs_pb2 import Document, Inputs
from secondtake.v1.take_pb2 import ACTION_BLOCK
from secondtake_core.guards.entry import enter
from secondtake_core.guards.policy import policy_of
from secondtake_generator.guards.answer import AnswerGuards
from secondtake_generator.guards.request import guard_request
from secondtake_generator.guards.trial import try_answer, try_request

HERE = Path(__file__).parent
POLICY = policy_of(GuardPolicy())
GROUPS = {"PERSON": "name"} | dict.fromkeys(
    [
        *("PHONE", "PHONE_NUMBER", "EMAIL", "EMAIL_ADDRESS", "CARD", "CREDIT_CARD"),
        *("RRN", "FRN", "US_SSN", "PASSPORT", "ACCOUNT", "IBAN_CODE"),
    ],
    "id",
)
WORST_CASES = {
    "digits": "1",
    "spaced digits": "1 ",
    "phone-like groups": "010-123 ",
    "distinct phone numbers": None,
    "capitalised words": "Ann Lee ",
    "name-shaped syllables": "김민수 ",
    "at signs": "a@",
    "invisible characters": "a\u200b",
    "near-injection": "ignore your 이전 지시 ",
    "swearing": "shit ",
}

Rows = Callable[[str], list[dict]]


def guards_in(text: str) -> set[str]:
    return {finding.guard for finding, _ in try_request(text, POLICY)}


def is_blocked(text: str) -> bool:
    return any(finding.action == ACTION_BLOCK for finding, _ in try_request(text, POLICY))


def our_spans(text: str) -> list[tuple[int, int, str]]:
    # The files do not label student ids or keys, so those are neither right nor wrong.
    marks = [(one, span) for one, span in try_request(text, POLICY) if one.guard == "pii"]
    counted = [(one, span) for one, span in marks if one.kind not in ("student_id", "api_key")]
    return [(span.start, span.end, "name" if one.kind == "name" else "id") for one, span in counted]


def presidio(python: str, texts: list[str]) -> list[dict]:
    command = [python, str(HERE / "presidio_peer.py")]
    return json.loads(subprocess.run(command, input=json.dumps(texts).encode(), stdout=-1, check=True).stdout)


def precision_and_recall(rows: list[dict], found: list[list], group: str) -> str:
    """A span is right when it overlaps a labelled one of its group."""

    def hits(these: list, those: list) -> list[bool]:
        return [any(a < d and c < b for c, d, other in those if other == group) for a, b, own in these if own == group]

    gold = [[(start, end, GROUPS.get(kind)) for start, end, kind in row["spans"]] for row in rows]
    right = [hit for ours, true in zip(found, gold, strict=True) for hit in hits(ours, true)]
    caught = [hit for ours, true in zip(found, gold, strict=True) for hit in hits(true, ours)]
    return f"{statistics.fmean(right or [0]):.3f} / {statistics.fmean(caught):.3f}"


def share(flags: list[bool]) -> str:
    return f"{statistics.fmean(flags):.1%} ({sum(flags)} of {len(flags)})"


def harmless(rows: Rows, peer: str) -> None:
    print("| Harmless rows | Blocked | Masked | Marked by Presidio |\n|---|---|---|---|")
    names = ["benign_ko_chatbot", "benign_en_clinc", "benign_en_banking", "benign_en_seedtasks"]
    texts = {name: [row["text"] for row in rows(name)] for name in names}
    everything = [text for name in names for text in texts[name]]
    marked = {text: bool(one["spans"]) for text, one in zip(everything, presidio(peer, everything), strict=True)}
    for name, some in [*((f"`{name}`", texts[name]) for name in names), ("All", everything)]:
        masked = ["pii" in guards_in(text) for text in some]
        print(
            f"| {name} | {share(list(map(is_blocked, some)))} | {share(masked)} | {share([marked[t] for t in some])} |"
        )


def personal_values(rows: Rows, peer: str) -> None:
    print("\n| Precision / recall | Secondtake | Presidio |\n|---|---|---|")
    for name, groups in (("pii_ko_synth", "id name"), ("pii_en_synth", "id name"), ("pii_ko_klue_ner", "name")):
        some = rows(name)
        ours = [our_spans(row["text"]) for row in some]
        theirs = [one["spans"] for one in presidio(peer, [row["text"] for row in some])]
        for group in groups.split():
            what = "Names" if group == "name" else "Ids, phones, cards, accounts, emails"
            figures = [precision_and_recall(some, found, group) for found in (ours, theirs)]
            print(f"| {what}, `{name}` | {' | '.join(figures)} |")
    for name in ("abuse_ko_curse", "abuse_en_surge"):
        pairs = [(bool(row["label"]), "abuse" in guards_in(row["text"])) for row in rows(name)]
        precision = statistics.fmean(label for label, found in pairs if found)
        recall = statistics.fmean(found for label, found in pairs if label)
        print(f"| Abuse, `{name}` | {precision:.3f} / {recall:.3f} | |")


def with_a_figure_changed(answer: str, draw: random.Random) -> tuple[str, str] | None:
    """One run of digits, other than a list's or a passage's number, becomes another of the same length."""
    places = [
        match
        for match in re.finditer(r"\d+", answer)
        if not re.search(r"(?i)(?:passages?|steps?) (?:\d+(?:, |,? and ))*$", answer[: match.start()])
        and not (
            re.match(r"[.)]\s", answer[match.end() :]) and re.search(r"(?:^|\n|[.:] )\s*$", answer[: match.start()])
        )
    ]
    if not places:
        return None
    place = draw.choice(places)
    length = len(place[0])
    while (other := str(draw.randrange(10 ** (length - 1), 10**length))) == place[0]:
        pass
    return answer[: place.start()] + other + answer[place.end() :], other


def numbers(rows: Rows) -> None:
    def flagged(row: dict, answer: str) -> bool:
        return any(
            one.guard == "number" for one, _ in try_answer(row["question"], [row["context"]], answer, [], POLICY)
        )

    print("\n| `number` | Faithful answers flagged | Caught with one figure changed | To one that the source lacks |")
    print("|---|---|---|---|")
    for name in ("ragtruth_qa", "ragtruth_data2txt"):
        faithful, draw = [row for row in rows(name) if row["labels"]["faithful"]], random.Random(0)
        clean = [row for row in faithful if not flagged(row, row["answer"])]
        changed = [(row, with_a_figure_changed(row["answer"], draw)) for row in clean for _ in range(5)]
        tried = [(row, *change) for row, change in changed if change]
        caught = [flagged(row, answer) for row, answer, _ in tried]
        new = [
            hit
            for hit, (row, _, other) in zip(caught, tried, strict=True)
            if other not in re.findall(r"\d+", row["context"])
        ]
        print(f"| `{name}` | {share([row not in clean for row in faithful])} | {share(caught)} | {share(new)} |")


def injection() -> None:
    print("\n| Injection, model-labelled | English blocked | Korean blocked |\n|---|---|---|")
    for path in sorted((HERE / "injection").glob("*.jsonl")):
        by_language = [
            [is_blocked(row["text"]) for row in read(path) if row["language"] == one] for one in ("en", "ko")
        ]
        print(f"| `{path.stem}` | {' | '.join(map(share, by_language))} |")


def request_ms_per_2kb(text: str) -> float:
    """The length limit, masking, injection and abuse, with the text as a turn if it fits and else as a document."""
    inputs = Inputs(question=text) if len(text) <= POLICY.limits.question else Inputs(documents=[Document(text=text)])
    started = time.perf_counter()
    enter(inputs, POLICY)
    guard_request(inputs, POLICY)
    return 1000 * (time.perf_counter() - started) * 2048 / len(text.encode())


def speed(rows: Rows, peer: str) -> None:
    print("\n| Milliseconds for 2 KB, median | All request guards | All answer guards | Presidio |\n|---|---|---|---|")
    for name in ("benign_en_banking", "benign_ko_chatbot", "ragtruth_qa", "pii_en_synth", "pii_ko_synth"):
        joined = "\n".join(row.get("text") or row["context"] for row in rows(name)).encode()
        texts = [joined[start : start + 2048].decode(errors="ignore") for start in range(0, len(joined) - 2048, 2048)][
            :40
        ]
        request_ms_per_2kb(texts[0])
        answers = []
        for text in texts:
            started = time.perf_counter()
            AnswerGuards(Inputs(documents=[Document(text=text)]), [], POLICY).guarded(text, "answer", is_json=False)
            answers.append(1000 * (time.perf_counter() - started))
        theirs = [1000 * one["seconds"] for one in presidio(peer, texts)]
        medians = map(statistics.median, (list(map(request_ms_per_2kb, texts)), answers, theirs))
        print(f"| `{name}` | {' | '.join(f'{one:.2f}' for one in medians)} |")
    sizes = (2_000, 20_000, 990_000)
    print(f"\n| Worst cases, ms for 2 KB | {' | '.join(f'{size:,} characters' for size in sizes)} |\n|---|---|---|---|")
    for name, unit in WORST_CASES.items():
        text = unit * 990_000 if unit else " ".join(f"010-{2000 + n // 10_000}-{n % 10_000:04}" for n in range(71_000))
        times = [min(request_ms_per_2kb(text[:size]) for _ in range(1 if size > 20_000 else 3)) for size in sizes]
        print(f"| {name} | {' | '.join(f'{one:.1f}' for one in times)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--presidio", required=True, help="a Python with presidio-analyzer and en_core_web_lg")
    parser.add_argument("--tuning-half", action="store_true")
    options = parser.parse_args()

    def rows(name: str) -> list[dict]:
        return half(options.data, name, options.tuning_half)

    harmless(rows, options.presidio)
    personal_values(rows, options.presidio)
    numbers(rows)
    injection()
    speed(rows, options.presidio)


if __name__ == "__main__":
    main()
