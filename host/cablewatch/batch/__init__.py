"""Analyses many files: in this process, in several, or on a Dask cluster."""

from collections.abc import Iterator, Sequence
from functools import partial

from cablewatch.batch.jobs import Job, Outcome, expand
from cablewatch.batch.processes import on_this_machine
from cablewatch.dsp.explaining import Say

__all__ = ["Job", "Outcome", "analyze_files", "expand"]


def analyze_files(
    sources: Sequence[str],
    job: Job,
    say: Say,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: str | None = None,
) -> Iterator[Outcome]:
    """The outcomes in the order of `sources`. `resume` names the file that keeps them.

    `say` explains a slow start, perhaps from another process.
    """
    if scheduler:
        from cablewatch.batch.cluster import on_cluster

        run = partial(on_cluster, job=job, scheduler=scheduler)
    else:
        run = partial(on_this_machine, job=job, jobs=jobs, say=say)
    if not resume:
        return run(sources)
    from cablewatch.batch.progress import resumed

    return resumed(sources, job, resume, run)
