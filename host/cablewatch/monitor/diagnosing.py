"""The one thread that diagnoses for every live source."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future


class Diagnosing:
    """Urgent jobs go before all others. Each kind keeps its own order."""

    def __init__(self, thread: Executor) -> None:
        self._thread = thread
        self._urgent: deque[Callable[[], object]] = deque()

    def submit[Result](self, job: Callable[[], Result]) -> Future[Result]:
        return self._thread.submit(self._after_the_urgent, job)

    def hurry(self, job: Callable[[], object]) -> None:
        self._urgent.append(job)
        self.submit(lambda: None)  # in case the thread is idle

    def _after_the_urgent[Result](self, job: Callable[[], Result]) -> Result:
        while self._urgent:
            self._urgent.popleft()()
        return job()
