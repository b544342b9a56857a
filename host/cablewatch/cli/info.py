"""`cablewatch info`: what a file holds and what can be done with it."""

import json
from typing import Any

import click

from cablewatch.cli.common import Command, file_options


@click.command(cls=Command)
@click.argument("file", type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--site", "site_path", metavar="FILE", help="A site file to apply.")
@click.option(
    "--write-site",
    "new_site_path",
    metavar="FILE",
    help="Save the channel mapping as a new site file, to correct by hand.",
)
@file_options
def info(
    file: str, as_json: bool, site_path: str | None, new_site_path: str | None, **options: Any
) -> None:
    """Show a file's channels, how they map to bays, and which diagnoses can run."""
    from cablewatch.cli.info_facts import describe
    from cablewatch.cli.info_text import render
    from cablewatch.core.site import load_site
    from cablewatch.core.site_writer import write_site

    facts, full_site = describe(file, load_site(site_path) if site_path else None, options)
    if new_site_path:
        write_site(full_site, new_site_path)
    click.echo(json.dumps(facts) if as_json else render(facts))
    if new_site_path:
        click.echo(f"Wrote {new_site_path}. Correct it, then pass it with --site.", err=True)
