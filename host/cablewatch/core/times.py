"""Clock times, also before 1970, where an unset relay may put them and Windows will not go."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def utc(unix_s: float) -> datetime:
    return _EPOCH + timedelta(seconds=unix_s)


def iso(unix_s: float | None) -> str | None:
    return None if unix_s is None else utc(unix_s).isoformat(timespec="milliseconds")
