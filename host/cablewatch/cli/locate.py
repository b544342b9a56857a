"""`cablewatch locate`"""

import json
from typing import TYPE_CHECKING, Any

import click

from cablewatch.cli.common import Command, file_options, positive
from cablewatch.core.errors import InputError
from cablewatch.core.text import harmless

if TYPE_CHECKING:
    from cablewatch.core.findings import Finding
    from cablewatch.core.site import Line, Site
    from cablewatch.diagnoses.short_circuit.ends import Place


def _impedance(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        resistance, reactance = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("give resistance and reactance, as in 0.042,0.308.") from None
    if not (0 <= resistance < 1e6 and 0 < reactance < 1e6):
        raise click.BadParameter("the resistance must not be negative, and the reactance above 0.")
    return resistance, reactance


@click.command(cls=Command)
@click.argument("near")
@click.argument("far")
@click.option("--length-km", type=float, callback=positive, metavar="KM", help="The line's length.")
@click.option("--z1", callback=_impedance, metavar="R,X", help="Its positive sequence, in Ω/km.")
@click.option("--site", "site_path", metavar="FILE", help="NEAR's site file; it may hold the line.")
@click.option("--far-site", "far_site_path", metavar="FILE", help="FAR's site file.")
@click.option("--bay", metavar="NAME", help="The line's bay in NEAR.  [default: the one in alarm]")
@click.option("--far-bay", metavar="NAME", help="The line's bay in FAR.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@file_options
def locate(
    near: str,
    far: str,
    length_km: float | None,
    z1: tuple[float, float] | None,
    site_path: str | None,
    far_site_path: str | None,
    bay: str | None,
    far_bay: str | None,
    as_json: bool,
    **file: Any,
) -> None:
    """Place a short circuit from the records of a line's two ends, whatever their clocks."""
    from cablewatch.core.site import Line, Site, load_site
    from cablewatch.diagnoses.short_circuit import ends

    if (length_km is None) != (z1 is None):
        raise click.UsageError("Give both --length-km and --z1, or neither.")
    sites = [load_site(path) if path else Site() for path in (site_path, far_site_path)]
    if length_km is None and not any(entry.line for site in sites for entry in site.bay):
        raise click.UsageError("Give the line with --length-km and --z1, or in a site file.")
    at_near = _one_bay(near, sites[0], bay, "--bay", file)
    at_far = _one_bay(far, sites[1], far_bay, "--far-bay", file)
    line = Line(length_km, z1, z1) if length_km and z1 else _line_of(sites, [at_near, at_far])
    places = ends.locate(at_near, at_far, line)
    for place in places:
        click.echo(json.dumps(_fields(place)) if as_json else harmless(_in_words(place)))
    if all(place.km is None for place in places):
        raise click.exceptions.Exit(1)


def _one_bay(
    path: str, site: Site, name: str | None, option: str, file: dict[str, Any]
) -> list[Finding]:
    """The short circuits of the named bay, or else of the only one that can be the line's."""
    from cablewatch.diagnoses.short_circuit import NAME, ends
    from cablewatch.pipeline import analyze

    findings = analyze(path, site=site, only=NAME, **file)
    faults = ends.short_circuits(findings)
    if not faults:
        why = next((f" ({f.summary})" for f in findings if "reason" in f.evidence), "")
        raise InputError(f"{path}: no short circuit was found{why}")
    seen = list(dict.fromkeys(str(finding.bay) for finding in faults))
    if name is not None:
        choices = [[bay for bay in seen if bay == name]]
    else:
        usable = [f for f in faults if "phasors" in f.evidence]
        choices = [
            [bay.name for bay in site.bay if bay.line and bay.name in seen],
            sorted({str(f.bay) for f in usable if f.alarm}),
            sorted({str(f.bay) for f in usable if f.evidence["direction"] == "forward"}),
            seen,
        ]
    chosen = next((bays for bays in choices if len(bays) == 1), None)
    if not chosen:
        names = ", ".join(map(repr, seen))
        raise InputError(f"{path}: choose the line's bay with {option}, from {names}")
    return [finding for finding in faults if finding.bay == chosen[0]]


def _line_of(sites: list[Site], findings: list[list[Finding]]) -> Line:
    for site, found in zip(sites, findings, strict=True):
        for bay in site.bay:
            if bay.line and bay.name == found[0].bay:
                return bay.line
    raise InputError(f"the site file gives no line for the bay {findings[0][0].bay!r}")


def _fields(place: Place) -> dict[str, Any]:
    km = place.km
    return {
        "type": "location",
        "source": place.near.source,
        "bay": place.near.bay,
        "start_s": round(place.near.start_s, 6),
        "far_source": place.far.source,
        "far_bay": place.far.bay,
        "far_start_s": round(place.far.start_s, 6),
        "label": place.near.label,
        "distance_km": None if km is None else round(km, 3),
        "far_distance_km": None if km is None else round(place.length_km - km, 3),
        "mismatch": place.mismatch,
        "reason": place.reason,
    }


def _in_words(place: Place) -> str:
    near, far = place.near, place.far
    fault = f"{near.start_s:.3f} s  {near.label}"
    if place.km is None:
        return f"{fault}: no distance, because {place.reason}."
    return (
        f"{fault}: {place.km:.4g} km from {near.source} ({near.bay}) and "
        f"{place.length_km - place.km:.4g} km from {far.source} ({far.bay}). "
        f"The ends agree within {place.mismatch or 0:.1%}."
    )
