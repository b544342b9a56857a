"""Hands files to any executor, and survives one that kills its worker."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future

from cablewatch.batch.jobs import Outcome


def in_order(
    sources: Sequence[str],
    start: Callable[[], Executor],
    task: Callable[[str], Outcome],
    ahead: int,
    death: type[Exception],
) -> Iterator[Outcome]:
    """`ahead` files are under way at once. A future raises `death` if its worker died."""
    waiting = deque(sources)
    while waiting:
        try:
            yield from _drain(waiting, start(), task, ahead)
        except death:
            # Which file killed its worker is not known, so the first is tried on its own.
            suspect = waiting.popleft()
            try:
                yield from _drain(deque([suspect]), start(), task, 1)
            except death:
                yield Outcome(suspect, error=f"{suspect}: its process died, perhaps for memory")


def _drain(
    waiting: deque[str], pool: Executor, task: Callable[[str], Outcome], ahead: int
) -> Iterator[Outcome]:
    """Takes each source off `waiting` as its outcome is handed over."""
    running: deque[Future[Outcome]] = deque()
    try:
        while waiting:
            while len(running) < min(ahead, len(waiting)):
                running.append(pool.submit(task, waiting[len(running)]))
            outcome = running.popleft().result()
            waiting.popleft()
            yield outcome
    finally:
        for future in running:
            future.cancel()
        pool.shutdown()
