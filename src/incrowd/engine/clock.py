"""The engine's time, in UTC. As text it sorts in order."""

from datetime import UTC, datetime, timedelta


def now() -> datetime:
    return datetime.now(UTC)


def stamp(days_ahead: float = 0) -> str:
    return (now() + timedelta(days=days_ahead)).strftime("%Y-%m-%dT%H:%M:%SZ")


def today() -> str:
    return now().date().isoformat()


def microseconds(moment: datetime) -> int:
    return (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
