"""Runs where LiteLLM and DeepEval are installed: glued_peer.py BASE_URL. A line in names a load; one out has its times.

LiteLLM's Router writes, and two G-Eval metrics score at once, with their steps supplied and one client for all calls.
"""

import asyncio
import json
import sys
from functools import partial

import uvloop

import loads
from workload import DOCUMENTS, REPLY, messages

replies, sys.stdout = sys.stdout, sys.stderr

import litellm  # noqa: E402
import openai  # noqa: E402
from deepeval.metrics import GEval  # noqa: E402
from deepeval.models import OpenAIModel  # noqa: E402
from deepeval.test_case import LLMTestCase, SingleTurnParams  # noqa: E402

litellm.telemetry = False
(url,) = sys.argv[1:]
STEPS = {
    "relevance": ["Work out what is asked.", "Check that the output gives it.", "Count what is missing against it."],
    "faithfulness": ["Find each claim.", "Look for it in the context.", "Count what has no support against it."],
}
READS = {
    "relevance": [SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT],
    "faithfulness": [SingleTurnParams.RETRIEVAL_CONTEXT, SingleTurnParams.ACTUAL_OUTPUT],
}


async def judged_answer(router: litellm.Router, judge: OpenAIModel, streamed: bool, candidates: int) -> None:
    asked = messages()
    reply = await router.acompletion("writer", asked, stream=streamed)
    if streamed:
        text = "".join([chunk.choices[0].delta.content or "" async for chunk in reply])
    else:
        text = reply.choices[0].message.content
    case = LLMTestCase(input=asked[-1]["content"], actual_output=text, retrieval_context=DOCUMENTS)
    metrics = [
        GEval(name, READS[name], evaluation_steps=STEPS[name], model=judge, top_logprobs=candidates) for name in STEPS
    ]
    scores = await asyncio.gather(*(metric.a_measure(case, _show_indicator=False) for metric in metrics))
    # A whole tenth would be the plain digit, with no probabilities behind it.
    assert text == REPLY and all(0.7 < score < 0.9 and score != 0.8 for score in scores), (text, scores)


async def main() -> None:
    client = openai.AsyncOpenAI(api_key="none", base_url=url, http_client=openai.DefaultAioHttpClient())
    judge = OpenAIModel("gpt-4.1", api_key="none", base_url=url)
    # As it comes, it makes a new client for each call, which costs it more than all the rest.
    judge.load_model = lambda async_mode=False: client
    writer = {"model": "openai/writer", "api_base": url, "api_key": "none"}
    router = litellm.Router(model_list=[{"model_name": "writer", "litellm_params": writer}])
    while line := await asyncio.to_thread(sys.stdin.readline):
        way, kind, *sizes = json.loads(line)
        times = await getattr(loads, kind)(partial(judged_answer, router, judge, **way), *sizes)
        print(json.dumps(times), file=replies, flush=True)


uvloop.run(main())
