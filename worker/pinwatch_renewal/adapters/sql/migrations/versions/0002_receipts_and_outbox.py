"""What was acknowledged, what is still to be told, and which cycle has each lease."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _table(name: str, keys: list[str], **columns: type) -> None:
    required = (sa.Column(column, kind, nullable=False) for column, kind in columns.items())  # type: ignore[var-annotated]
    op.create_table(name, *(sa.Column(key, sa.String, primary_key=True) for key in keys), *required)


def upgrade() -> None:
    text, time = sa.String, sa.Double
    _table("openings", ["lease"], cycle=text, at=time)
    _table("receipts", ["workflow_id", "name"], lease=text, cycle=text, settled=sa.Boolean, receipt=sa.JSON)
    _table("outbox", ["key"], workflow_id=text, lease=text, cycle=text, since=time, notice=sa.JSON)
    op.create_index("ix_receipts_lease", "receipts", ["lease"])
    op.create_index("ix_receipts_settled", "receipts", ["settled"])
    op.create_index("ix_outbox_workflow_id", "outbox", ["workflow_id"])
