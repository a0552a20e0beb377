"""Logs: structlog on standard error. They name requests, models and outcomes, and hold no user's text."""

import logging
import sys

import msgspec
import structlog
from structlog.typing import Processor


def configure_logs() -> None:
    """JSON lines, or aligned columns on a terminal."""
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    if sys.stderr.isatty():
        processors.append(structlog.dev.ConsoleRenderer())
    else:
        processors.append(lambda _logger, _level, event: msgspec.json.encode(event, enc_hook=str).decode())
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
