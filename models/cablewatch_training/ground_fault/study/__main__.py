"""Runs the study and prints its results as JSON."""

import json

import click
from platformdirs import user_cache_path

from cablewatch_training.workshop import Workshop, fingerprint


@click.command()
@click.option("--seed", type=click.IntRange(0, 2**30), default=0, show_default=True)
@click.option("--smoke", is_flag=True, help="A short run that only shows that the study works.")
def main(seed: int, smoke: bool) -> None:
    """Repeat the ground-fault paper's 24-class study. An interrupted run resumes."""
    from cablewatch_training.ground_fault.study import job

    shop = Workshop(user_cache_path("cablewatch") / f"study-{fingerprint(None, seed, smoke)}")
    click.echo(json.dumps(job.run(job.SMOKE if smoke else job.FULL, seed, shop), indent=2))
    shop.tidy()


if __name__ == "__main__":
    main()
