"""What every side is asked, and what the simulator replies."""

import itertools

RULE = "Students may borrow books from the central library, and renew a loan on the portal before it is due. "
DOCUMENTS = [(RULE * 6)[:512]] * 4
REPLY = (RULE * 6)[:595] + " [1]."
WRITE = {"purpose": "write", "reply": REPLY, "chunks": 150}

_numbers = itertools.count()


def question() -> str:
    """No two are alike, so that nothing can be reused."""
    return f"How do I renew loan {next(_numbers)}?"


def messages() -> list[dict[str, str]]:
    return [{"role": "system", "content": "\n\n".join(DOCUMENTS)}, {"role": "user", "content": question()}]
