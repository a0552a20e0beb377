"""What one reply spent."""

from secondtake.v1.attempt_pb2 import Usage
from secondtake_core.config import Price
from secondtake_core.providers.provider import Prompt, Reply
from secondtake_core.usage import estimate_tokens

_TOKENS_A_PICTURE = 1_500


def estimate_input_tokens(prompt: Prompt) -> int:
    texts = (prompt.system, prompt.user, *(turn.text for turn in prompt.history))
    return sum(map(estimate_tokens, texts)) + _TOKENS_A_PICTURE * len(prompt.pictures)


def usage_of(prompt: Prompt, reply: Reply, price: Price | None, was_read: bool = False) -> Usage:
    if not was_read and reply.input_tokens is None and not reply.parts and not reply.thinking_chars:
        return Usage(cost_usd=0)
    fresh = estimate_input_tokens(prompt) if reply.input_tokens is None else reply.input_tokens
    written = reply.output_tokens
    if written is None:
        written = estimate_tokens(reply.text) + reply.thinking_chars // 4
    usage = Usage(
        input_tokens=fresh + reply.cache_read_tokens + reply.cache_write_tokens,
        output_tokens=written,
        estimated=reply.input_tokens is None or reply.output_tokens is None,
    )
    if price:
        usage.cost_usd = (
            fresh * price.input
            + reply.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
            + reply.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
            + written * price.output
        ) / 1e6
    return usage
