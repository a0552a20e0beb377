"""A real cross-encoder. It needs the `rerank` extra, and downloads 90 MB."""

import pytest

from harness import span
from retriever import Retriever

sentence_transformers = pytest.importorskip("sentence_transformers")

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
DOCUMENTS = [
    {"id": "cafe", "text": "The cafe that is close to the library sells sandwiches."},
    {"id": "loans", "text": "Undergraduates may borrow ten books from the library."},
    {"id": "hours", "text": "The library is open from 9 am until 10 pm on weekdays."},
]


@pytest.mark.parametrize("name", [MODEL, "reranker"])
async def test_the_reranker_puts_the_answer_first(start, exits, monkeypatch, tmp_path, name):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    sentence_transformers.CrossEncoder(MODEL).save(str(tmp_path / "reranker"))
    outside = await exits.enter_async_context(Retriever(*DOCUMENTS).serving())
    services = await start({"retrieve": {"address": outside.address, "rerank": name, "keep": 1}})
    answer = await services.ask("What time does the library shut on a weekday?")
    trace = await services.trace(answer)
    assert [source.id for source in answer.sources] == ["hours"]
    assert [hit.kept for hit in span(trace, "search").hits] == [False, False, True]
    assert [hit.kept for hit in span(trace, "rerank").hits] == [True, False, False]
