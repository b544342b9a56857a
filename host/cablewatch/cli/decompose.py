"""`cablewatch decompose`"""

import csv
import io
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cablewatch.cli.common import Command, file_options
from cablewatch.cli.files import NEW_FILE, PLOTS, check_new, write
from cablewatch.core.errors import InputError
from cablewatch.core.text import harmless, inert

if TYPE_CHECKING:
    from cablewatch.core.recording import Waveform
    from cablewatch.core.signals import Floats


@click.command(cls=Command, context_settings={"show_default": True})
@click.argument("path")
@click.option("--channel", metavar="NAME", help="Or its number.  [default: the first]")
@click.option("--start", "start_s", type=float, metavar="S", help="Seconds into the recording.")
@click.option("--end", "end_s", type=float, metavar="S", help="Seconds into the recording.")
@click.option("--method", type=click.Choice(["ceemdan", "eemd", "emd"]), default="ceemdan")
@click.option("--noise", type=click.FloatRange(0, 10), default=0.13, help="Added noise.")
@click.option("--ensemble", type=click.IntRange(1, 100_000), default=126, help="Noisy copies.")
@click.option("--modes", type=click.IntRange(1, 30), default=7)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
@click.option("--out", type=NEW_FILE, help="Write the modes to a .csv or .npz file.")
@click.option("--plot", type=NEW_FILE, help="Draw them in a .png, .svg or .pdf file.")
@click.option("--force", is_flag=True, help="Overwrite those files.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@file_options
def decompose(
    path: str,
    channel: str | None,
    start_s: float | None,
    end_s: float | None,
    out: Path | None,
    plot: Path | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Split one channel into modes, and give each one's energy, frequency and entropy."""
    span_s = -math.inf if start_s is None else start_s, math.inf if end_s is None else end_s
    if not span_s[0] < span_s[1]:
        raise click.UsageError("--start must be before --end")
    check_new(out, (".csv", ".npz"), force=force)
    check_new(plot, PLOTS, force=force)

    from cablewatch.cli import excerpts
    from cablewatch.formats import read

    file = {name: options.pop(name) for name in ("rate_hz", "channels", "encoding")}
    recording = read(path, **file)
    signal, more = excerpts.excerpt(excerpts.stretches(recording, channel), *span_s)
    later = [f"{more:,} more stretches or bursts follow: reach them with --start."] if more else []
    for note in (*recording.notes, *later):
        click.echo(harmless(note), err=True)
    if options["method"] == "emd":
        options = {name: options[name] for name in ("method", "modes")}
    rows = _modes(signal.values[0], **options)
    table, (source,) = _table(rows, signal.rate_hz), signal.channels
    title = (
        f"{source.name}{f' ({source.unit})' if source.unit else ''} of {path}: "
        f"{rows.shape[1]:,} samples at {signal.rate_hz:g} S/s from {signal.start_s:g} s, "
        f"by {options['method'].upper()}"
    )
    if as_json:
        about = {"type": "decomposition", "source": path, "channel": source.name}
        about["unit"] = source.unit
        place = {"rate_hz": signal.rate_hz, "start_s": signal.start_s, "samples": rows.shape[1]}
        click.echo(json.dumps({**about, **place, "settings": options, "modes": table}))
    else:
        _print(title, table)
    if out:
        write(out, (_npz if out.suffix.lower() == ".npz" else _csv)(signal, rows, table))
    if plot:
        from cablewatch.cli.mode_figures import image, modes_figure

        write(plot, image(modes_figure(signal, rows, table, title), plot))


def _modes(values: Floats, method: str, **settings: Any) -> Floats:
    from cablewatch import dsp
    from cablewatch.dsp.decomposition import MAX_SAMPLES

    if len(values) > MAX_SAMPLES:
        raise InputError(
            f"{len(values):,} samples are over the limit of {MAX_SAMPLES:,}: "
            "choose some with --start and --end"
        )
    rows: Floats = getattr(dsp, method)(values, **settings).astype(float)
    rows[-1] = values - rows[:-1].sum(axis=0)
    return rows


def _table(rows: Floats, rate_hz: float) -> list[dict[str, Any]]:
    from cablewatch.dsp import mode_measures

    columns = {
        "energy_share": mode_measures.energy_shares(rows),
        "rms": (rows**2).mean(axis=1) ** 0.5,
        "mean_hz": mode_measures.mean_frequencies(rows, rate_hz),
        "peak_hz": mode_measures.peak_frequencies(rows, rate_hz),
        "entropy_bits": mode_measures.spectral_entropies(rows),
    }
    names = [*(f"mode {k}" for k in range(1, len(rows))), "residue"]
    return [
        {"name": name, **{key: float(f"{values[k]:.6g}") for key, values in columns.items()}}
        for k, name in enumerate(names)
    ]


def _print(title: str, table: list[dict[str, Any]]) -> None:
    click.echo(harmless(title))
    click.echo(f"{'':8}{'Energy':>8}{'RMS':>11}{'Mean Hz':>12}{'Peak Hz':>12}{'Entropy, bits':>15}")
    for row in table:
        click.echo(
            f"{row['name']:8}{row['energy_share']:8.1%}{row['rms']:11.4g}"
            f"{row['mean_hz']:12.5g}{row['peak_hz']:12.5g}{row['entropy_bits']:15.2f}"
        )


def _csv(signal: Waveform, rows: Floats, table: list[dict[str, Any]]) -> bytes:
    import numpy as np

    (channel,), text = signal.channels, io.StringIO()
    unit = f" ({channel.unit})" if channel.unit else ""
    names = [channel.name, *(row["name"] for row in table)]
    csv.writer(text).writerow(["Time (s)", *(inert(name + unit) for name in names)])
    time_s = signal.start_s + np.arange(rows.shape[1]) / signal.rate_hz
    formats = ["%.15g", *["%.9g"] * len(names)]
    np.savetxt(text, np.vstack([time_s, signal.values, rows]).T, formats, ",", "\r\n")
    return text.getvalue().encode("utf-8-sig", "replace")


def _npz(signal: Waveform, rows: Floats, table: list[dict[str, Any]]) -> bytes:
    import numpy as np

    arrays: dict[str, Any] = {key: [row[key] for row in table] for key in table[0]}
    arrays |= {"rate_hz": signal.rate_hz, "start_s": signal.start_s}
    with io.BytesIO() as content:
        np.savez(content, signal=signal.values[0], modes=rows, **arrays)
        return content.getvalue()
