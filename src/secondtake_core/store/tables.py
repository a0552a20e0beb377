"""The tables as they are today. Every change needs a migration; a test compares the two."""

import sqlalchemy as sa

metadata = sa.MetaData()

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("task", sa.Text, nullable=False),
    # JSON: the resolved `Task` message under "task", and the models that it uses.
    sa.Column("definition", sa.Text, nullable=False),
)

rubrics = sa.Table(
    "rubrics",
    metadata,
    # Of the criterion's name and description.
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("criterion", sa.Text, nullable=False),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("steps", sa.JSON, nullable=False),
)

# One row each time a request is run. Rows are never updated.
answers = sa.Table(
    "answers",
    metadata,
    # SQLite numbers rows by itself only for INTEGER, which is 64 bits there.
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    # Like `session_id`, "hashed-" and a keyed hash where the caller's id holds a personal value.
    sa.Column("request_id", sa.Text, nullable=False),
    # 2: the request's final answer. 1: its answer until a judge can be had.
    # NULL: an outage reply, a run with no answer or no text, or the loser of a race. NULLs never collide.
    sa.Column("standing", sa.SmallInteger),
    # "answered"; or, when the caller got no answer, "cancelled" or "rejected" (by a provider).
    sa.Column("ending", sa.Text, nullable=False),
    # A keyed hash of the request's content.
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("purpose", sa.Text, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("version", sa.Text, sa.ForeignKey("versions.hash"), nullable=False),
    sa.Column("session_id", sa.Text),
    sa.Column("user_hash", sa.Text),
    # Seconds since the Unix epoch.
    sa.Column("start_time", sa.Double, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("model", sa.Text),
    # What this run spent, so that a sum over rows is the bill.
    sa.Column("input_tokens", sa.BigInteger, nullable=False),
    sa.Column("output_tokens", sa.BigInteger, nullable=False),
    sa.Column("cost_usd", sa.Double),
    # The `AnswerRequest` message, masked, less its images and `user_id`.
    sa.Column("request", sa.LargeBinary, nullable=False),
    # The SHA-256 of each image, separated by spaces.
    sa.Column("image_hashes", sa.Text),
    # The `AnswerResponse` message: both takes, with their instructions, scores and attempts.
    sa.Column("response", sa.LargeBinary, nullable=False),
    sa.Column("source", sa.Text),
    # The cache entry that this run made, or was answered from.
    sa.Column("cache_key", sa.Text),
    sa.UniqueConstraint("request_id", "standing", name="answers_one_of_each_standing"),
)

# Answers that may be used again. `key`, `family`, `wording` and `subject` are keyed hashes.
cache = sa.Table(
    "cache",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("user_hash", sa.Text),
    # Of all in the key but the question, and of the question's particulars. NULL if it serves no similar question.
    sa.Column("family", sa.Text, index=True),
    # Of the question, normalised.
    sa.Column("wording", sa.Text, nullable=False),
    # Of its content words.
    sa.Column("subject", sa.Text, nullable=False),
    # 32-bit floats, added after the row itself.
    sa.Column("vector", sa.LargeBinary),
    sa.Column("vector_model", sa.Text),
    # Seconds since the Unix epoch.
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("keep_until", sa.Double, nullable=False, index=True),
    # The chosen `Take` message, masked.
    sa.Column("take", sa.LargeBinary, nullable=False),
)
