"""The first tables. Old builds share the database, so a migration only adds, and has no downgrade."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _table(name: str, key: str, key_type: type[sa.types.TypeEngine], **columns: type) -> sa.Table:  # type: ignore[type-arg]
    required = (sa.Column(column, kind, nullable=False) for column, kind in columns.items())  # type: ignore[var-annotated]
    return op.create_table(name, sa.Column(key, key_type, primary_key=True), *required)


def upgrade() -> None:
    text, whole, time = sa.String, sa.Integer, sa.Double
    facts = _table("renewal_facts", "name", text, value=text)
    _table("sagas", "workflow_id", text, lease=text, cycle=text, phase=text, revision=whole, state=sa.JSON)
    _table("notices", "topic", text, serial=whole, sent_at=time)
    _table("fail_opens", "id", whole, gate=text, lease=text, at=time)
    _table("routing_rules", "id", whole, cohort=text, namespace=text, effective_from=time, author=text)
    _table("routing_stamps", "workflow_id", text, namespace=text)
    _table("routing_namespaces", "name", text, uses=sa.BigInteger, retired=sa.Boolean)
    op.create_index("ix_sagas_lease", "sagas", ["lease"])
    op.create_index("ix_sagas_phase", "sagas", ["phase"])
    op.create_index("ix_fail_opens_at", "fail_opens", ["at"])
    op.bulk_insert(facts, [{"name": "format", "value": "1"}])
