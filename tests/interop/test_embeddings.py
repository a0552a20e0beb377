"""The campus example with the real local embedding model, where the `embeddings` extra is installed."""

import shutil

import pytest

from harness import ROOT, until
from secondtake import Source

pytest.importorskip("sentence_transformers")


@pytest.mark.parametrize(
    ("question", "paraphrase", "other_year"),
    [
        (
            "2025학년도 졸업요건이 어떻게 되나요?",
            "2025학년도 졸업요건은 무엇인가요?",
            "2024학년도 졸업요건이 어떻게 되나요?",
        ),
        (
            "When is the 2025 dorm deadline?",
            "In 2025, when is the deadline for the dorm?",
            "When is the 2024 dorm deadline?",
        ),
    ],
)
async def test_in_an_outage_a_second_students_paraphrase_is_answered(
    start, sim, tmp_path, monkeypatch, question, paraphrase, other_year
):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    monkeypatch.setenv("OPENAI_BASE_URL", sim.url)
    folder = shutil.copytree(ROOT / "examples/campus", tmp_path / "campus", ignore=shutil.ignore_patterns(".*"))
    services = await start(path=folder / "secondtake.yaml")

    async def source(text, student):
        return (await services.client.answer("campus", text, documents=["A rule."], user_id=student)).source

    assert await source(question, "first") == Source.SOURCE_MODEL
    await until(lambda: services.rows("cache")[0]["vector"], 120)
    sim.script({"status": 500})
    assert await source(paraphrase, "second") == Source.SOURCE_SIMILAR
    assert await source(other_year, "second") == Source.SOURCE_STATIC
