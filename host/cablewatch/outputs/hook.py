"""Runs the user's command for each message, which it gets as a line of JSON on standard input."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import IO

from cablewatch.core.errors import InputError
from cablewatch.core.site import HookSettings
from cablewatch.core.text import harmless
from cablewatch.history.outbox import Message

PAUSES_S = (1.0, 10.0, 60.0)
"""Before each further attempt. After the last, one message does not hold up the rest."""
_QUOTED_BYTES = 150
_NOT_INHERITED = ("CABLEWATCH_TOKEN", "NOTIFY_SOCKET")


class Hook:
    name = "hook"
    at_a_time = 1

    def __init__(self, settings: HookSettings) -> None:
        if not shutil.which(settings.command[0]):
            raise InputError(
                f"the hook {settings.command[0]!r} is not a program that can be run: give its full "
                "path, and each argument apart"
            )
        self.destination = repr(settings.command)
        self.topics: Collection[str] = settings.on
        self.trouble: str | None = None
        self._settings = settings
        self._failures, self._next_try_s = 0, 0.0

    def open(self) -> None:
        pass

    def close(self) -> None:
        pass

    def send(self, messages: Sequence[Message], abort: threading.Event) -> int:
        if time.monotonic() < self._next_try_s:
            return 0
        self.trouble = self._run(messages[0].body, abort)
        if self.trouble and (self._failures < len(PAUSES_S) or abort.is_set()):
            self._next_try_s = time.monotonic() + PAUSES_S[self._failures % len(PAUSES_S)]
            self._failures += 1
            return 0
        self._failures = 0
        return 1

    def _run(self, body: str, abort: threading.Event) -> str | None:
        """What went wrong, if anything."""
        try:
            process = subprocess.Popen(
                self._settings.command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env={k: v for k, v in os.environ.items() if k not in _NOT_INHERITED},
                start_new_session=True,
            )
        except OSError as error:
            return f"{error.strerror}."
        said: deque[bytes] = deque(maxlen=2)
        # On threads, since it may not read, and what it leaves running may hold its pipes open.
        threading.Thread(target=_give, args=[process.stdin, body], daemon=True).start()
        hearing = threading.Thread(target=_hear, args=[process.stderr, said], daemon=True)
        hearing.start()
        if not self._ends_in_time(process, abort):
            _kill(process)
            process.wait()
            return "it took too long and was stopped."
        if not process.returncode:
            return None
        hearing.join(1.0)
        words = " ".join(b"".join(said.copy()).decode(errors="replace").split())
        return harmless(f"it ended with status {process.returncode}. {words}".strip())

    def _ends_in_time(self, process: subprocess.Popen[bytes], abort: threading.Event) -> bool:
        deadline_s = time.monotonic() + self._settings.timeout_s
        while not abort.is_set() and time.monotonic() < deadline_s:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
                return True
        return False


def _give(pipe: IO[bytes], body: str) -> None:
    with suppress(OSError), pipe:
        pipe.write(body.encode() + b"\n")


def _hear(pipe: IO[bytes], said: deque[bytes]) -> None:
    with pipe:
        while piece := pipe.read(_QUOTED_BYTES):
            said.append(piece)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With whatever it started."""
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
