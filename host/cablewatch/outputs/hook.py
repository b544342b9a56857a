"""Runs the user's command for each message, which it gets as a line of JSON on standard input."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress

from cablewatch.core.errors import InputError
from cablewatch.core.site import HookSettings
from cablewatch.core.text import harmless
from cablewatch.history.outbox import Message

PAUSES_S = (1.0, 10.0, 60.0)
"""Before each further attempt. After the last, one message does not hold up the rest."""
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
        """What went wrong, if anything. Files, unlike pipes, cannot leave either side waiting."""
        try:
            with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
                given.write(body.encode() + b"\n")
                given.seek(0)
                with subprocess.Popen(
                    self._settings.command,
                    stdin=given,
                    stdout=subprocess.DEVNULL,
                    stderr=said,
                    env={k: v for k, v in os.environ.items() if k not in _NOT_INHERITED},
                    start_new_session=True,
                ) as process:
                    if not self._ends_in_time(process, abort):
                        _kill(process)
                        return "it took too long and was stopped."
                said.seek(max(said.seek(0, os.SEEK_END) - 200, 0))
                words = harmless(" ".join(said.read().decode(errors="replace").split()))
        except OSError as error:
            return f"{error.strerror}."
        status = process.returncode
        return f"it ended with status {status}. {words}".strip() if status else None

    def _ends_in_time(self, process: "subprocess.Popen[bytes]", abort: threading.Event) -> bool:
        deadline_s = time.monotonic() + self._settings.timeout_s
        while not abort.is_set() and time.monotonic() < deadline_s:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
                return True
        return False


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """With whatever it started."""
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
