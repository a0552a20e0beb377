"""Each example's own config and sample requests, with scripted replies."""

import json
import shutil

import pytest

from harness import ROOT, writes
from secondtake import Verdict
from secondtake_cli.request_file import gather_request


@pytest.fixture
def example(start, sim, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    monkeypatch.setenv("OPENAI_BASE_URL", sim.url)

    async def ask(name, sample):
        folder = shutil.copytree(ROOT / "examples" / name, tmp_path / name, ignore=shutil.ignore_patterns(".*"))
        services = await start(path=folder / "secondtake.yaml")
        return await services.client.answer(name, **gather_request(folder / sample, None, {}))

    return ask


@pytest.mark.parametrize(
    ("sample", "figures", "meal"),
    [
        ("week.en.json", "34 years old, 178 cm tall and weighs 86.5 kg", "burrito"),
        ("week.ko.json", "weighs 64 kg", "라면"),
    ],
)
async def test_nutritionist(example, sim, sample, figures, meal):
    sim.script(*writes("ADVICE", "ANALYSIS", "IMPROVEMENTS", "MEALS"))
    answer = await example("nutritionist", sample)
    advice, analysis, improvements, meals = (call.text for call in sim.calls("write"))
    assert list(answer.outputs) == ["advice", "analysis", "improvements", "recommended_meals"]
    assert all([figures in advice, meal in advice, meal in analysis, "ADVICE" in analysis])
    assert all(["ANALYSIS" in improvements, "IMPROVEMENTS" in meals, answer.passed])


async def test_food_lens(example, sim):
    foods = {"foods": [{"name": "fried egg", "grams": 50, "kcal": 90}]}
    sim.script(*writes(json.dumps(foods)))
    assert (await example("food-lens", "breakfast.json")).parsed() == foods
    assert all(any(block["type"] == "image_url" for block in call.blocks) for call in sim.received)


@pytest.mark.parametrize(
    ("sample", "reply", "source"),
    [
        ("library.en.json", "Up to 10 books for 14 days [1].", "library.md"),
        ("graduation.ko.json", "130학점 이상입니다 [1].", "졸업요건-2025.md"),
    ],
)
async def test_campus_cites(example, sim, sample, reply, source):
    sim.script(*writes(reply))
    answer = await example("campus", sample)
    assert answer.passed
    assert [one.id for one in answer.sources if one.cited] == [source]


async def test_campus_abstains(example, sim):
    assert (await example("campus", "parking.en.json")).verdict == Verdict.VERDICT_ABSTAINED
    assert not sim.received
