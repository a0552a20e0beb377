"""What a process asks of the operating system, to carry many calls at once."""

import resource
from contextlib import suppress


def allow_more_sockets() -> None:
    """A call in flight holds one or more, and many systems start a process with room for 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))
