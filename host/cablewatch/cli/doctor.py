"""`cablewatch doctor`"""

import json
from dataclasses import asdict

import click

from cablewatch.cli.common import Command, positive
from cablewatch.core.text import harmless

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command(cls=Command)
@click.argument("port", required=False)
@click.option("--site", "site_path", metavar="FILE", help="The site file.")
@click.option("--baud", type=click.IntRange(min=1), metavar="N", help="For a UART.")
@click.option("--rate", type=float, callback=positive, metavar="HZ", help="The rate to try.")
@click.option(
    "--duration",
    type=click.FloatRange(0.2, 300),
    callback=positive,
    default=3.0,
    show_default=True,
    metavar="S",
    help="How long to listen.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--udev-rule", is_flag=True, help="Print the udev rule for Linux, and exit.")
def doctor(
    port: str | None,
    site_path: str | None,
    baud: int | None,
    rate: float | None,
    duration: float,
    as_json: bool,
    udev_rule: bool,
) -> None:
    """Check a device: its port, firmware, link, noise, offsets, CT polarity and phase order.

    Without PORT, it checks each source in the site file, or else finds the device. The exit status
    is 1 if there is a problem.
    """
    from cablewatch.core.site import Site, load_site
    from cablewatch.device.checkup import examine
    from cablewatch.device.ports import AUTO, UDEV_RULE

    if udev_rule:
        click.echo(UDEV_RULE.read_text(), nl=False)
        return
    site = load_site(site_path) if site_path else Site()
    failed = False
    for name in [port] if port else [source.port for source in site.source] or [AUTO]:
        for check in examine(name, site, duration, baud, rate):
            failed |= check.status == "problem"
            if as_json:
                click.echo(json.dumps({"type": "check", "source": name, **asdict(check)}))
            else:
                status = click.style(f"{check.status:8}", _COLOURS[check.status])
                click.echo(f"{status} {check.check:9} {harmless(check.text)}")
    if failed:
        raise SystemExit(1)
