"""The tables as they are today. Every change needs a migration; a test compares the two."""

import sqlalchemy as sa

metadata = sa.MetaData()

EVERY_CALLER = "*"

# SQLite numbers rows by itself only for INTEGER, which is 64 bits there.
_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")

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

# One row each time a request is run. Only a run from a spool can change an earlier row, by taking its standing.
answers = sa.Table(
    "answers",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    # Like `session_id`, "hashed-" and a keyed hash where the caller's id holds a personal value.
    sa.Column("request_id", sa.Text, nullable=False),
    # A key under `callers` in the config, or empty. Each has its own request ids.
    sa.Column("caller", sa.Text, nullable=False),
    # 2: the request's final answer. 1: its answer until a judge can be had.
    # NULL: an outage reply, a trial, a run with no answer or no text, or the loser of a race. NULLs never collide.
    sa.Column("standing", sa.SmallInteger),
    # "answered"; or, when the caller got no answer, "cancelled", "rejected" (by a provider) or "lost" (a race).
    sa.Column("ending", sa.Text, nullable=False),
    # A keyed hash of the request's content.
    sa.Column("fingerprint", sa.Text, nullable=False),
    # "live"; or, for a trial, "shadow" or "golden".
    sa.Column("purpose", sa.Text, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("version", sa.Text, sa.ForeignKey("versions.hash"), nullable=False),
    sa.Column("session_id", sa.Text),
    sa.Column("user_hash", sa.Text, index=True),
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
    # The `Notes` message.
    sa.Column("notes", sa.LargeBinary),
    sa.UniqueConstraint("request_id", "caller", "standing", name="answers_one_of_each_standing"),
    # So that a run that comes again from a spool is stored once.
    sa.UniqueConstraint("start_time", "request_id", name="answers_one_of_each_run"),
    # Or a link to an erased answer would come to show someone else's.
    sqlite_autoincrement=True,
)

# Answers that may be used again. `key`, `family`, `wording` and `subject` are keyed hashes.
cache = sa.Table(
    "cache",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("user_hash", sa.Text),
    # Of all in the key but the question, and of the question's particulars. NULL if it serves no similar question.
    sa.Column("family", sa.Text),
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
    # The `Retrieved` message, if the task searched.
    sa.Column("retrieved", sa.LargeBinary),
    sa.Index("ix_cache_family", "family", "wording"),
)

# The version that each outside search last reported.
indexes = sa.Table(
    "indexes",
    metadata,
    # The task's name and the search's address.
    sa.Column("search", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, nullable=False),
)

feedback = sa.Table(
    "feedback",
    metadata,
    sa.Column("answer_id", _ID, sa.ForeignKey("answers.id", ondelete="CASCADE"), primary_key=True),
    # "thumb", or another kind and its source's number. Later feedback replaces that in the same slot.
    sa.Column("slot", sa.Text, primary_key=True),
    # The `Feedback` message, masked.
    sa.Column("feedback", sa.LargeBinary, nullable=False),
)

# Live answers that are new, or have new feedback, and are not in `turns` and `totals` yet.
uncounted = sa.Table(
    "uncounted",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("answer_id", _ID, sa.ForeignKey("answers.id", ondelete="CASCADE"), nullable=False, index=True),
)

# One row for each live row of `answers`, narrow enough that a million can be searched.
turns = sa.Table(
    "turns",
    metadata,
    sa.Column("id", _ID, sa.ForeignKey("answers.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    # When its row of `totals` begins.
    sa.Column("hour", sa.BigInteger, nullable=False, index=True),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("version", sa.Text, nullable=False),
    # What it counts as, each word between spaces.
    sa.Column("marks", sa.Text, nullable=False),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("relevance", sa.Double),
    sa.Column("faithfulness", sa.Double),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("cost_usd", sa.Double),
    sa.Column("start_time", sa.Double, nullable=False),
    sa.Column("request_id", sa.Text, nullable=False),
    # The question as it was rewritten, if it was.
    sa.Column("query", sa.Text, nullable=False),
    # `Notes.setting`.
    sa.Column("setting", sa.Text, nullable=False),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("session_id", sa.Text),
    sa.Column("user_hash", sa.Text),
    # The id of its session's first turn, and its place there from 1. NULL for a run that is no turn.
    sa.Column("session", sa.BigInteger, index=True),
    sa.Column("place", sa.Integer),
    # On an open session's last turn: when the session ends unless another comes.
    sa.Column("idle_at", sa.Double, index=True),
    sa.Index("ix_turns_session_id", "session_id", "id"),
    sa.Index("ix_turns_user_hash", "user_hash", "id"),
)

# Anonymous, and never expired. By the hour, so that days can follow a change of time zone.
totals = sa.Table(
    "totals",
    metadata,
    # Seconds since the Unix epoch.
    sa.Column("hour", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("task", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, primary_key=True),
    # JSON: how many turns have each mark, and the sum of each amount.
    sa.Column("sums", sa.Text, nullable=False),
)

# Failures that ask the same thing. It holds no text, so that none outlives its answer.
groups = sa.Table(
    "failure_groups",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("task", sa.Text, nullable=False),
    # A `GroupState`.
    sa.Column("state", sa.SmallInteger, nullable=False),
    # When it was last marked as fixed, unless an operator has set another state since.
    sa.Column("fixed_time", sa.Double),
    # The `Cause` that an operator gave.
    sa.Column("cause", sa.SmallInteger),
    # The judge's latest finding, the version that it was about, and when it was made.
    sa.Column("judged_cause", sa.SmallInteger),
    sa.Column("judged_version", sa.Text),
    sa.Column("judged_time", sa.Double),
    sqlite_autoincrement=True,
)

# One row for each turn that shows a sign of failure.
failures = sa.Table(
    "failures",
    metadata,
    sa.Column("id", _ID, sa.ForeignKey("answers.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    # These three are its turn's.
    sa.Column("hour", sa.BigInteger, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("version", sa.Text, nullable=False),
    # Its user's hash, or else its session's or its request's id.
    sa.Column("asker", sa.Text, nullable=False),
    sa.Column("group_id", sa.Integer, sa.ForeignKey("failure_groups.id")),
    # A `Cause`.
    sa.Column("cause", sa.SmallInteger),
    # "rules", "judge" or "operator"; "waiting" for the judge; or "new", when it or one of its signs is.
    sa.Column("decided_by", sa.Text, nullable=False, index=True),
    sa.Index("ix_failures_group_id", "group_id", "id"),
)

# Hashes of a question's words, each leading to the last group that had it.
question_keys = sa.Table(
    "question_keys",
    metadata,
    sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column(
        "group_id", sa.Integer, sa.ForeignKey("failure_groups.id", ondelete="CASCADE"), nullable=False, index=True
    ),
)

# What the judge was asked to classify on each day.
classifying = sa.Table(
    "classifying",
    metadata,
    sa.Column("day", sa.Text, primary_key=True),
    sa.Column("calls", sa.Integer, nullable=False),
    sa.Column("cost_usd", sa.Double, nullable=False),
)

cases = sa.Table(
    "golden_cases",
    metadata,
    sa.Column("task", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    # Of the user whose request it was made from.
    sa.Column("user_hash", sa.Text),
    # The `Case` message.
    sa.Column("content", sa.LargeBinary, nullable=False),
)

images = sa.Table(
    "golden_images",
    metadata,
    sa.Column("task", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

runs = sa.Table(
    "golden_runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("task", sa.Text, nullable=False),
    # A hash of the versions and of the cases.
    sa.Column("subject", sa.Text, nullable=False, index=True),
    # A random name for the work on it. Work that finds another name here has been taken over, and stops.
    sa.Column("worker", sa.Text, nullable=False),
    # When that work last showed that it is alive.
    sa.Column("beat_time", sa.Double, nullable=False),
    # The `GoldenRun` message.
    sa.Column("content", sa.LargeBinary, nullable=False),
)

results = sa.Table(
    "golden_results",
    metadata,
    sa.Column("run_id", sa.Integer, sa.ForeignKey("golden_runs.id"), primary_key=True, autoincrement=False),
    sa.Column("case_id", sa.Text, primary_key=True),
    # Its case's.
    sa.Column("user_hash", sa.Text, index=True),
    # The `CaseResult` message.
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# Only a task's latest row is in force.
rollouts = sa.Table(
    "rollouts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("task", sa.Text, nullable=False),
    # The `RolloutRecord` message.
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# Users who were erased, so that a spool does not bring their records back. They expire as records do.
erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("user_hash", sa.Text, primary_key=True),
    # Or `EVERY_CALLER`.
    sa.Column("caller", sa.Text, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
)
