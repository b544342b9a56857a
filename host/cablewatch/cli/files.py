"""The new files that `circuits`, `decompose` and `tune` write."""

from pathlib import Path

import click

from cablewatch.core.errors import OutputError

NEW_FILE = click.Path(dir_okay=False, path_type=Path)
PLOTS = (".png", ".svg", ".pdf")


def check_new(path: Path | None, suffixes: tuple[str, ...], *, force: bool) -> None:
    """Refuse before the work is done, not after."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise click.UsageError(f"{path} must end in {' or '.join(suffixes)}.")
    if path.exists() and not force:
        raise OutputError(f"{path} already exists; choose another name, or add --force")
    if not path.parent.is_dir():
        raise OutputError(f"cannot create {path}: there is no folder {path.parent}")


def write(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
