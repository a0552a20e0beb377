"""Calling models. `calls` owns retries and fallback; each provider only turns a prompt into a stream."""
