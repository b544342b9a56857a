"""Keeping within the disk budgets, without touching what someone has yet to look at."""

import os
import stat
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from cablewatch.core.findings import UNDETERMINED
from cablewatch.formats.capture.messages import PROFILE
from cablewatch.history.database import Db, inserted, transaction

_MARGIN_S = 6.0  # the longest observation time, with its pre-trigger
_STILL_WRITTEN_S = 30.0
_AT_A_TIME = 500


def enter_capture(db: Db, path: Path, run: int, first_s: float) -> int:
    folder = os.fsencode(path.parent)
    return inserted(db, "captures", folder=folder, name=path.name, run=run, first_s=first_s)


def close_capture(db: Db, capture: int, last_s: float) -> None:
    db.execute("UPDATE captures SET last_s = ? WHERE id = ?", [last_s, capture])


def prune_captures(
    db: Db, folder: Path, budget: float, shortage: float, busy: Collection[str]
) -> float:
    """Delete the oldest captures until they fit the budget and `shortage` bytes have been freed.

    Returns the bytes by which they are still over the budget.
    """
    rows = db.execute("SELECT * FROM captures WHERE folder = ? ORDER BY id", [os.fsencode(folder)])
    found = [(row, _plain_file(folder / row["name"])) for row in rows.fetchall()]
    excess = sum(facts.st_size for _, facts in found if facts) - budget
    gone = [row for row, facts in found if not facts and row["name"] not in busy]
    for row, facts in found:
        if excess <= 0 and shortage <= 0:
            break
        if facts and row["name"] not in busy and not _needed(db, row, facts):
            if _is_capture(folder / row["name"]):
                (folder / row["name"]).unlink()
                shortage -= facts.st_size
            excess -= facts.st_size
            gone.append(row)
    if gone:
        with transaction(db):
            db.executemany("DELETE FROM captures WHERE id = ?", [[row["id"]] for row in gone])
    return max(excess, 0)


def _plain_file(path: Path) -> os.stat_result | None:
    try:
        facts = path.lstat()
    except FileNotFoundError:
        return None
    return facts if stat.S_ISREG(facts.st_mode) else None


def _is_capture(path: Path) -> bool:
    """Someone may have put a file of their own under our name. A kill may leave an empty one."""
    with path.open("rb") as file:
        head = file.read(32)
    return not head or (head.startswith(b"\x89MCAP") and PROFILE.encode() in head)


def _needed(db: Db, capture: Any, facts: os.stat_result) -> bool:
    unclosed = capture["last_s"] is None
    if unclosed and abs(time.time() - facts.st_mtime) < _STILL_WRITTEN_S:
        return True  # another monitor may be writing it
    last_s = float("inf") if unclosed else capture["last_s"]
    query = "SELECT 1 FROM findings WHERE waiting AND run = ? AND start_s BETWEEN ? AND ?"
    span = [capture["first_s"] - _MARGIN_S, last_s + 1]
    return bool(db.execute(query, [capture["run"], *span]).fetchone())


def history_bytes(db: Db) -> int:
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def prune_waveforms(db: Db, budget: float) -> float:
    """Drop the oldest waveforms that nobody needs. The events themselves always stay.

    Returns the bytes by which the history is still over the budget.
    """
    last = 0
    while (excess := history_bytes(db) - budget) > 0:
        rows = db.execute(
            "SELECT id, length(samples), EXISTS (SELECT 1 FROM findings AS own "
            "  JOIN findings AS fellow USING (event) JOIN kinds ON kinds.id = fellow.kind "
            "  JOIN events ON events.id = event WHERE own.waveform = waveforms.id AND ("
            "  fellow.waiting OR fellow.corrected OR (label = ? AND acknowledged_unix_s IS NULL))"
            ") FROM waveforms WHERE id > ? ORDER BY id LIMIT ?",
            [UNDETERMINED, last, _AT_A_TIME],
        ).fetchall()
        if not rows:
            return excess
        with transaction(db):
            for last, size, needed in rows:
                if excess > 0 and not needed:
                    db.execute("UPDATE findings SET waveform = NULL WHERE waveform = ?", [last])
                    db.execute("DELETE FROM waveforms WHERE id = ?", [last])
                    excess -= size
                if excess <= 0:
                    break
    return 0
