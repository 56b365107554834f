"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, LargeBinary, Text

revision = "0001"
down_revision = None

_NUMBERS = "sequence unscrubbed id retention_days revision cohort max_cases dataset number ended seen"
_TYPES: dict[str, Any] = {
    **dict.fromkeys(_NUMBERS.split(), BigInteger),
    **dict.fromkeys(("purposes", "activities", "attributes"), JSON),
    **dict.fromkeys(("is_live", "has_times", "allows", "is_revoked"), Boolean),
    **dict.fromkeys(("record", "answer"), LargeBinary),
}
_AMOUNTS = "epsilon delta epsilon_spent delta_spent"


def upgrade() -> None:
    _create("state", "key_check", "sequence head unscrubbed")
    _create("trail", "sequence", "body hash")
    _create("cohorts", "id", f"consent swept revision {_AMOUNTS}", "person_column retention_days")
    _create("claims", "fingerprint", "cohort")
    _create("shares", "cohort analyst", f"purposes {_AMOUNTS}")
    _create("datasets", "id", "name cohort is_live activities attributes has_times max_cases revision")
    _create("cases", "dataset number", "person ended record")
    _create("departures", "dataset person sequence", "")
    _create("consents", "cohort person sequence", "purpose allows")
    _create("erasures", "cohort person", "sequence")
    _create("uses", "sequence", "dataset analyst request_id time query", "seen answer")
    _create("tokens", "id", "digest role holder expires is_revoked", "cohort", id=Text)
    op.create_index("cases_of_person", "cases", ["person"])
    op.create_index("uses_by_request", "uses", ["analyst", "request_id"], unique=True)
    if op.get_bind().dialect.name == "postgresql":  # Its planner would keep sample values, which outlive erasure.
        op.execute("ALTER TABLE cases ALTER record SET STATISTICS 0, ALTER ended SET STATISTICS 0")
        op.execute("ALTER TABLE consents ALTER purpose SET STATISTICS 0")


def _create(table: str, key: str, required: str, optional: str = "", **types: Any) -> None:
    columns = (
        Column(
            name,
            (_TYPES | types).get(name, Text),
            primary_key=name in key.split(),
            nullable=name in optional.split(),
            autoincrement=False,
        )
        for name in f"{key} {required} {optional}".split()
    )
    op.create_table(table, *columns)
