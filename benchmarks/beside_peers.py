"""Runs Secondtake and its peers in turn against the same simulator, and fails if a target is missed."""

import argparse
import os
import secrets
import sys
from pathlib import Path

import uvloop

import gateways
import judged_answer
import more_judges
from results import Results

CHART = Path(__file__).parent.parent / "docs" / "peers.svg"
PEERS = ("litellm", "deepeval", "tensorzero")


async def main(peers: Path, only: str | None) -> bool:
    # LiteLLM's proxy always checks a key, so our services check tokens too.
    key = f"sk-{secrets.token_hex()}"
    os.environ |= {"LITELLM_MASTER_KEY": key, "SECONDTAKE_TOKEN": key}
    os.environ |= {f"SECONDTAKE_{role}_TOKEN": secrets.token_hex() for role in ("SERVICE", "OPERATOR")}
    results = Results()
    parts = {
        "judged": (judged_answer, peers / "glued" / "bin" / "python"),
        "gateways": (gateways, peers / "proxy", peers / "tensorzero"),
        "judges": (more_judges,),
    }
    targets = []
    for part, *paths in [parts[only]] if only else parts.values():
        await part.measure(results, *paths)
        targets += part.TARGETS
    installed = (found for name in PEERS for found in peers.glob(f"*/lib/*/site-packages/{name}-*.dist-info"))
    print(*sorted({found.stem for found in installed}), sep=", ", end="\n\n")
    results.print_figures()
    if not only:
        CHART.write_text(results.chart([judged_answer.CPU, gateways.STREAM, gateways.FRONT, gateways.START]))
    return results.print_targets(targets)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="the folder of the peers' environments")
    parser.add_argument("only", nargs="?", choices=("judged", "gateways", "judges"))
    arguments = parser.parse_args()
    sys.exit(not uvloop.run(main(arguments.peers.absolute(), arguments.only)))
