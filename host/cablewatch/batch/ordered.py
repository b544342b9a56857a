"""Hands files to any executor, and survives one that kills its worker."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future

from cablewatch.batch.jobs import Outcome, size_bytes

type _Task = Callable[[str], Outcome]
# Handing over a task takes as long as analysing a small file, so such files travel together.
_PARCEL_FILES, _PARCEL_BYTES = 16, 1_000_000


def in_order(
    sources: Sequence[str],
    start: Callable[[], Executor],
    task: _Task,
    ahead: int,
    death: type[Exception],
) -> Iterator[Outcome]:
    """`ahead` parcels are under way at once. A future raises `death` if its worker died."""
    waiting = deque(_parcels(sources, ahead))
    while waiting:
        try:
            yield from _drain(waiting, start(), task, ahead)
        except death:
            # Which file killed its worker is not known, so the first few are tried one by one.
            suspects = deque([source] for source in waiting.popleft())
            while suspects:
                try:
                    yield from _drain(suspects, start(), task, 1)
                except death:
                    (killer,) = suspects.popleft()
                    yield Outcome(killer, error=f"{killer}: its process died, perhaps for memory")


def _parcels(sources: Sequence[str], ahead: int) -> Iterator[list[str]]:
    """They shrink towards the end, so that the workers finish together."""
    parcel, weight = [], 0
    for done, source in enumerate(sources, 1):
        parcel.append(source)
        weight += size_bytes(source)
        most = min(_PARCEL_FILES, (len(sources) - done) // ahead)
        if len(parcel) >= most or weight >= _PARCEL_BYTES:
            yield parcel
            parcel, weight = [], 0


def _drain(waiting: deque[list[str]], pool: Executor, task: _Task, ahead: int) -> Iterator[Outcome]:
    """Takes each parcel off `waiting` as its outcomes are handed over."""
    running: deque[Future[list[Outcome]]] = deque()
    try:
        while waiting:
            while len(running) < min(ahead, len(waiting)):
                running.append(pool.submit(_each, task, waiting[len(running)]))
            outcomes = running.popleft().result()
            waiting.popleft()
            yield from outcomes
    finally:
        for future in running:
            future.cancel()
        pool.shutdown()


def _each(task: _Task, parcel: list[str]) -> list[Outcome]:
    return [task(source) for source in parcel]
