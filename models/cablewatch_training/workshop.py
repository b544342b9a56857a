"""Runs the steps of a training job on all cores, and keeps each result so that a job can resume."""

import hashlib
import multiprocessing
import os
import pickle
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import click

import cablewatch


def fingerprint(data: Path | None, *settings: object) -> str:
    """Changes with the code, the data and the settings, so that nothing stale is taken up again."""
    packages = (Path(cablewatch.__file__).parent, Path(__file__).parent)
    paths = [path for package in packages for path in package.rglob("*.py")]
    digest = hashlib.sha256(repr(settings).encode())
    for path in sorted(paths) + ([data, *sorted(data.rglob("*"))] if data else []):
        if path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


class Workshop:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._began_s = time.monotonic()
        folder.mkdir(parents=True, exist_ok=True)

    def say(self, text: str) -> None:
        click.echo(f"[{time.monotonic() - self._began_s:5.0f} s] {text}", err=True)

    def tidy(self) -> None:
        shutil.rmtree(self._folder)

    def scratch(self, name: str) -> Path:
        """Where a long step may keep what it needs to resume."""
        return self._folder / name

    def step[Result](self, name: str, make: Callable[[], Result]) -> Result:
        path = self._folder / f"{name}.pickle"
        if not path.exists():
            self.say(name.replace("-", " "))
            _store(path, make)
        result: Result = pickle.loads(path.read_bytes())
        return result

    def steps[Result](self, name: str, makers: Sequence[Callable[[], Result]]) -> list[Result]:
        """Like `step` for each maker, which must be picklable, in parallel."""
        paths = [self._folder / f"{name}-{k}.pickle" for k in range(len(makers))]
        missing = [k for k, path in enumerate(paths) if not path.exists()]
        if (workers := min(os.process_cpu_count() or 1, len(missing))) > 1:
            self.say(f"{name.replace('-', ' ')}, in {len(missing)} parts")
            # A forked TensorFlow hangs.
            with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
                list(pool.map(_store, [paths[k] for k in missing], [makers[k] for k in missing]))
        return [self.step(path.stem, make) for path, make in zip(paths, makers, strict=True)]


def _store(path: Path, make: Callable[[], Any]) -> None:
    unfinished = path.with_suffix(f".{os.getpid()}")
    unfinished.write_bytes(pickle.dumps(make()))
    unfinished.replace(path)
