"""`cablewatch simulate substation`"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from cablewatch.core.site import Site
from cablewatch.core.site_writer import write_site
from cablewatch.formats.table.indicators import write_table
from cablewatch.simulation.box.plant import labelled_rows, with_states
from cablewatch.simulation.box.server import serve


def serve_box(seed: int) -> None:
    """Until interrupted. A Modbus device does not describe itself, so a site file comes with it."""
    with serve(seed) as source, TemporaryDirectory(prefix="cablewatch-") as folder:
        site, rows = Path(folder, "site.toml"), Path(folder, "rows.csv")
        write_site(Site(source=(source,)), site)
        with rows.open("wb") as file:
            write_table(with_states(*labelled_rows(seed + 1)), file)
        click.echo(source.port)
        click.echo(f"Run `host-monitor --site {site}` in another terminal. Ctrl-C stops.", err=True)
        click.echo(f"Until then, {rows} holds 700 labelled rows to analyse or train on.", err=True)
        while True:
            time.sleep(0.2)  # a signal that lands on another thread does not end a longer sleep
