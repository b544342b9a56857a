"""Finding, creating and opening the SQLite file. Each thread opens a connection of its own."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cablewatch.core.errors import InputError, OutputError
from cablewatch.core.site import Site

VERSION = 1
type Db = sqlite3.Connection
_APPLICATION_ID = int.from_bytes(b"CbWh")
_PATIENCE_S = 20.0


def location(option: str | None, site: Site | None) -> Path:
    """A site's history: where the option says, or the site file, or in the user's data folder."""
    import platformdirs

    if named := option or (site and site.history.file):
        return Path(named).expanduser().absolute()
    home = os.environ.get("CABLEWATCH_HOME") or platformdirs.user_data_dir("cablewatch", False)
    return Path(home).absolute() / "history.sqlite3"


@contextmanager
def opened(path: Path, patience_s: float = _PATIENCE_S) -> Iterator[Db]:
    """A history that exists. Whatever SQLite raises inside becomes one of our errors."""
    if not path.is_file():
        raise InputError(
            f"there is no history at {path}: host-monitor starts one when it watches a device. "
            "Name another with --history or --site."
        )
    with _connected(path, patience_s) as db:
        _check(db, path)
        if is_trial(db):
            db.execute("PRAGMA synchronous = OFF")
        yield db


def prepare(path: Path, *, trial: bool) -> None:
    """Create the history unless it exists, and see that trials and a site's never share one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot create the history {path}: {error.strerror}") from error
    with _connected(path, _PATIENCE_S) as db:
        if _is_empty(db):
            _create(db, trial=trial)
        _check(db, path)
        if is_trial(db) != trial:
            held, refused = ("a site's events", "a demo or a replay")[:: 1 if trial else -1]
            raise InputError(f"{path} holds {held}, and cannot take {refused}: name another file")


@contextmanager
def temporary(*, trial: bool = True) -> Iterator[Path]:
    """A history that lasts as long as the `with` block."""
    with tempfile.TemporaryDirectory(prefix="cablewatch-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "history.sqlite3")
        prepare(path, trial=trial)
        yield path


def is_trial(db: Db) -> bool:
    return bool(db.execute("SELECT trial FROM about").fetchone()[0])


@contextmanager
def transaction(db: Db) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def inserted(db: Db, table: str, **columns: object) -> int:
    """Add a row, and return its id."""
    statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks(len(columns))})"
    return db.execute(statement, [*columns.values()]).lastrowid or 0


def interned(db: Db, table: str, **columns: object) -> int:
    """The id of the row with these values, which is added if there is none."""
    condition = " AND ".join(f"{name} = ?" for name in columns)
    row = db.execute(f"SELECT id FROM {table} WHERE {condition}", [*columns.values()]).fetchone()
    return int(row[0]) if row else inserted(db, table, **columns)


def marks(count: int) -> str:
    return ", ".join("?" * count)


@contextmanager
def _connected(path: Path, patience_s: float) -> Iterator[Db]:
    try:
        with closing(sqlite3.connect(path, timeout=patience_s, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
            db.execute("PRAGMA journal_size_limit = 16777216")
            yield db
    except sqlite3.OperationalError as error:
        raise OutputError(f"cannot use the history {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged, or is not a history ({error})") from error


def _is_empty(db: Db) -> bool:
    return not db.execute("SELECT 1 FROM sqlite_master").fetchone()


def _create(db: Db, *, trial: bool) -> None:
    schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
    try:
        db.execute("PRAGMA journal_mode = WAL")  # readers never hold up the monitor
        db.executescript(
            f"BEGIN IMMEDIATE; {schema} INSERT INTO about VALUES ({trial:d});"
            f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {VERSION}; COMMIT;"
        )
    except sqlite3.OperationalError:
        db.rollback()
        with transaction(db):  # which waits for another monitor that is creating it too
            if _is_empty(db):
                raise


def _check(db: Db, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is not a cablewatch history: name another file")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
        raise InputError(f"{path} is a version {version} history: upgrade cablewatch")
