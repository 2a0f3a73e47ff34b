"""The tables as this build knows them. The database may have more, added by a newer build."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, MetaData, String, Table

metadata = MetaData()

# One row a name: `format`, `default_namespace` and `schedule_owner`.
facts = Table(
    "renewal_facts",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)
sagas = Table(
    "sagas",
    metadata,
    Column("workflow_id", String, primary_key=True),
    Column("lease", String, nullable=False, index=True),
    Column("cycle", String, nullable=False),
    Column("phase", String, nullable=False, index=True),
    Column("revision", Integer, nullable=False),
    Column("state", JSON, nullable=False),
)
# The cycle that last set out to open on each lease. It is written before the start, and a saga only after.
openings = Table(
    "openings",
    metadata,
    Column("lease", String, primary_key=True),
    Column("cycle", String, nullable=False),
    Column("at", Double, nullable=False),
)
receipts = Table(
    "receipts",
    metadata,
    Column("workflow_id", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("lease", String, nullable=False, index=True),
    Column("cycle", String, nullable=False),
    Column("settled", Boolean, nullable=False, index=True),
    Column("receipt", JSON, nullable=False),
)
outbox = Table(
    "outbox",
    metadata,
    Column("key", String, primary_key=True),
    Column("workflow_id", String, nullable=False, index=True),
    Column("lease", String, nullable=False),
    Column("cycle", String, nullable=False),
    Column("since", Double, nullable=False),
    Column("notice", JSON, nullable=False),
)
notices = Table(
    "notices",
    metadata,
    Column("topic", String, primary_key=True),
    Column("serial", Integer, nullable=False),
    Column("sent_at", Double, nullable=False),
)
fail_opens = Table(
    "fail_opens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("gate", String, nullable=False),
    Column("lease", String, nullable=False),
    Column("at", Double, nullable=False, index=True),
)
rules = Table(
    "routing_rules",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("cohort", String, nullable=False),
    Column("namespace", String, nullable=False),
    Column("effective_from", Double, nullable=False),
    Column("author", String, nullable=False),
)
stamps = Table(
    "routing_stamps",
    metadata,
    Column("workflow_id", String, primary_key=True),
    Column("namespace", String, nullable=False),
)
namespaces = Table(
    "routing_namespaces",
    metadata,
    Column("name", String, primary_key=True),
    Column("uses", BigInteger, nullable=False),
    Column("retired", Boolean, nullable=False),
)
