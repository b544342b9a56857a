"""Runs the installed commands and meters them, for the benchmarks and the soaks."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

_SAMPLING_S = 0.2


class Program:
    """Its figures are complete once the `with` block has ended."""

    def __init__(self, name: str, *arguments: object, **environment: str) -> None:
        self._began_s, self._before = time.perf_counter(), os.times()
        self._ended = threading.Event()
        self.cpu_s = self.wall_s = self.peak_mb = 0.0
        self.process = psutil.Popen(
            [Path(sys.executable).with_name(name), *map(str, arguments)],
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            encoding="utf-8",
        )
        threading.Thread(target=self._watch_memory, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type:
            self.process.kill()
        self.process.communicate()
        self._ended.set()
        self.wall_s = self.elapsed_s()
        self.cpu_s = sum(os.times()[2:4]) - sum(self._before[2:4])
        if self.process.returncode > 0:
            raise subprocess.CalledProcessError(self.process.returncode, self.process.args)

    def elapsed_s(self) -> float:
        return time.perf_counter() - self._began_s

    def cpu_so_far_s(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def reports(self) -> Iterator[dict[str, Any]]:
        """What it prints with `--json`, as it comes."""
        return map(json.loads, self.process.stdout)

    def _watch_memory(self) -> None:
        with suppress(psutil.Error):
            while not self._ended.wait(_SAMPLING_S):
                self.peak_mb = max(self.peak_mb, self.process.memory_info().rss / 1e6)


def run(name: str, *arguments: object, **environment: str) -> Program:
    with Program(name, *arguments, **environment) as program:
        return program
