"""How often the cache of similar questions is right, on labelled pairs (`a`, `b`, `same`).

The embedding threshold was chosen on one half of each file; this reports the other, or the first with --tuning-half.
"""

import argparse
import asyncio
import math
from pathlib import Path

from labelled import half
from secondtake_core.config import Config
from secondtake_core.text.questions import is_close, particulars, subject, wording
from secondtake_generator.embedding import Embedder

FILES = ("klue_sts", "ko_question_pair")


async def main(data: Path, tuning: bool) -> None:
    config = Config.model_validate({"tasks": {"any": {"steps": [{}]}}, "embedding": {"provider": "local"}})
    embedder, pairs = Embedder(config), []
    for name in FILES:
        for row in half(data, name, tuning):
            if particulars(row["a"]) == particulars(row["b"]):
                vectors = [await embedder.vector(row[side]) for side in "ab"]
                pairs.append(
                    (
                        name,
                        row["same"],
                        wording(row["a"]) == wording(row["b"]),
                        subject(row["a"]) == subject(row["b"]),
                        math.sumprod(*vectors),
                    )
                )
    thresholds = [0.8, 0.85, 0.9, 0.92, 0.95] if tuning else [config.embedding.threshold]
    print(f"| Similar by | {' | '.join(f'`{name}`: right, wrong' for name in FILES)} | Precision, pooled |")
    print("|---|---|---|---|")
    for label, threshold in [("Wording", 2.0), *((f"Embeddings at {one}", one) for one in thresholds)]:
        served = [
            (name, same)
            for name, same, worded_alike, same_subject, cosine in pairs
            if worded_alike or is_close(cosine, same_subject, threshold)
        ]
        counts = [f"{served.count((name, 1))}, {served.count((name, 0))}" for name in FILES]
        print(f"| {label} | {' | '.join(counts)} | {sum(same for _, same in served) / len(served):.1%} |")
    true = [f"{sum(row['same'] for row in half(data, name, tuning))} in `{name}`" for name in FILES]
    print(f"\nTrue pairs: {', '.join(true)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning-half", action="store_true")
    options = parser.parse_args()
    asyncio.run(main(options.data, options.tuning_half))
