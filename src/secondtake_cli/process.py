"""What a process asks of the operating system, to carry many calls at once. It goes on without what is refused."""

import os
import resource
import sys
from contextlib import suppress


def allow_more_sockets() -> None:
    """A call in flight holds one or more, and many systems start a process with room for 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))


def take_longer_turns() -> None:
    """On full cores, a thread that wakes then lets the running one finish its turn, which saves a tenth of the CPU.

    Only threads that start later inherit this. A policy that the operator has chosen stays.
    """
    with suppress(OSError):
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
