"""A batch on a Dask cluster whose workers see the files under the same paths."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from cablewatch import __version__
from cablewatch.batch.jobs import Job, Outcome, analyze_file
from cablewatch.batch.ordered import in_order
from cablewatch.core.errors import CablewatchError
from cablewatch.core.signals import Notice
from cablewatch.core.site import for_analysis

_CONNECT_S, _FIRST_WORKER_S = 5, 60
_LEAST_AHEAD = 256  # enough for the workers that join later


def on_cluster(sources: Sequence[str], job: Job, scheduler: str) -> Iterator[Outcome]:
    if not find_spec("distributed"):
        raise CablewatchError('--scheduler needs the cluster extra: pip install ".[cluster]"')
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CablewatchError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    job = replace(job, site=job.site and for_analysis(job.site))
    task = partial(_on_worker, job=job, folder=f"{Path.cwd()}{os.sep}", version=__version__)
    with client:
        try:
            client.wait_for_workers(1, _FIRST_WORKER_S)
            ahead = max(8 * sum(client.nthreads().values()), _LEAST_AHEAD)
            start = partial(client.get_executor, pure=False)
            yield from in_order(sources, start, task, ahead, KilledWorker)
        except TimeoutError as error:
            raise CablewatchError(f"the scheduler at {scheduler} has no workers") from error
        except (CancelledError, OSError) as error:
            raise CablewatchError(f"the scheduler at {scheduler} was lost") from error


def _on_worker(source: str, job: Job, folder: str, version: str) -> Outcome:
    """A worker has a folder of its own, so `source` is made absolute and then named as given."""
    if version != __version__:
        raise CablewatchError(f"a worker has cablewatch {__version__}, and this is {version}")
    path = source if Path(source).is_absolute() else folder + source
    outcome = analyze_file(path, job)

    def as_given(text: str) -> str:
        return text.replace(path, source)

    return Outcome(
        source,
        [replace(finding, source=source) for finding in outcome.findings],
        [
            replace(r, text=as_given(r.text)) if isinstance(r, Notice) else r
            for r in outcome.remarks
        ],
        outcome.error and as_given(outcome.error),
    )
