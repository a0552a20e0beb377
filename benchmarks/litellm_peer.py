"""Runs in LiteLLM's own environment: litellm_peer.py WAY BASE_URL. A line in asks; a line out tells how it went."""

import asyncio
import json
import os
import sys
import time

WAYS = {
    "as it comes": {},
    # Three attempts with backoff as short as ours, none on a 429, a 1 s limit, and a cool-down after five failures.
    "tuned": {
        "num_retries": 2,
        "timeout": 1,
        "allowed_fails": 4,
        "cooldown_time": 30,
        "retry_policy": {"RateLimitErrorRetries": 0},
    },
    "no retries": {"num_retries": 0, "timeout": 1},
}
GIVE_UP_AFTER = 30
WHOLE = "No model wrote it."
way, url = sys.argv[1:]

os.environ |= {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOG": "CRITICAL",
}
if way == "tuned":
    os.environ |= {"INITIAL_RETRY_DELAY": "0.1", "JITTER": "0.05"}
replies, sys.stdout = sys.stdout, sys.stderr

import litellm  # noqa: E402

litellm.telemetry = False
litellm.suppress_debug_info = True


def router_for(drill: str) -> litellm.Router:
    # Each drill has deployments of its own, and so starts with no cool-down.
    deployments = {"primary": ("openai/primary", url), "fallback": ("anthropic/fallback", url.removesuffix("/v1"))}
    models = [
        {
            "model_name": name,
            "litellm_params": {"model": model, "api_base": base, "api_key": "none"},
            "model_info": {"id": drill + name},
        }
        for name, (model, base) in deployments.items()
    ]
    return litellm.Router(model_list=models, fallbacks=[{"primary": ["fallback"]}], **WAYS[way])


async def ask(router: litellm.Router, number: int, streamed: bool) -> None:
    started = time.monotonic()
    try:
        async with asyncio.timeout(GIVE_UP_AFTER):
            messages = [{"role": "user", "content": f"Is anyone there? {number}"}]
            reply = await router.acompletion("primary", messages, stream=streamed, max_tokens=100)
            if streamed:
                chunks = [chunk async for chunk in reply]
                text, model = "".join(one.choices[0].delta.content or "" for one in chunks), chunks[-1].model
            else:
                text, model = reply.choices[0].message.content, reply.model
        whole = text.endswith(WHOLE) and text.count("This is") == 1
        who = "cut" if not whole else "fallback" if "fallback" in model else "primary"
    except Exception as error:
        print(way, type(error).__name__, str(error)[:200], file=sys.stderr)
        who = "error"
    print(json.dumps([number, who, time.monotonic() - started]), file=replies, flush=True)


async def main() -> None:
    lines, routers = asyncio.StreamReader(), {}
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    # Its first call on each path imports code, which is no part of an outage.
    for streamed in (False, True):
        for model in ("primary", "fallback"):
            reply = await router_for("warm").acompletion(model, [{"role": "user", "content": "Hello"}], stream=streamed)
            _ = [chunk async for chunk in reply] if streamed else reply
    print("ready", file=replies, flush=True)
    async with asyncio.TaskGroup() as asking:
        async for line in lines:
            drill, number = json.loads(line)
            if drill not in routers:
                routers[drill] = router_for(drill)
            # Only these two drills are about streams. Unstreamed is LiteLLM's cheaper path.
            asking.create_task(ask(routers[drill], number, streamed=drill in ("cuts", "stalls")))


asyncio.run(main())
