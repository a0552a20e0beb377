"""The router over HTTP: OpenAI's chat format, and plain JSON."""
