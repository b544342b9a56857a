"""What a stretch of samples shows about a board's inputs and how they are wired."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cablewatch.core.signals import Block, Floats
from cablewatch.core.site import Site
from cablewatch.device.replies import Converter
from cablewatch.power.bays import Bay, combine
from cablewatch.power.frequency import interpolate, measure_hz
from cablewatch.power.opening import opening_samples, rotation, survey
from cablewatch.power.phasors import Phasors
from cablewatch.power.roles import map_bays
from cablewatch.power.wiring import check_wiring

_MOST_NOISE = 0.0025  # of the converter's full scale: 20 counts at 14 bits, and 5 at 12
_MOST_OFFSET = 0.005
_MOST_LOAD_ANGLE_DEG = 70


@dataclass(frozen=True, slots=True)
class Check:
    check: str
    status: Literal["ok", "warning", "problem"]
    text: str


def check_inputs(block: Block, converter: Converter, site: Site) -> Iterator[Check]:
    """`block` is a steady stretch, and `converter` is as the device describes it."""
    stream = block.stream
    counts = block.samples.astype(np.float64)
    line_hz = measure_hz(counts, stream.rate_hz)
    period = stream.rate_hz / line_hz if line_hz else None
    if period:
        counts = counts[:, : round(period * (counts.shape[1] // period))]
    yield _levels(block, counts, converter, line_hz)
    yield _noise(block, counts, converter, period)
    yield _offsets(block, counts, converter)
    values = block.values()
    bays = map_bays(stream, values[:, : opening_samples(stream.rate_hz)], site)
    yield from _units(block, bays)
    three_phase = [bay for bay in bays if bay.currents or bay.voltages]
    for bay in three_phase:
        signals = combine(bay.currents + bay.voltages, values)
        yield from _wiring(bay, survey(signals, stream.rate_hz).phasors)
    if not three_phase:
        yield Check("wiring", "warning", "Polarity and phase order need all three phases.")


def _names(block: Block, chosen: object) -> str:
    flags = np.asarray(chosen)
    return ", ".join(c.name for c, flag in zip(block.stream.channels, flags, strict=True) if flag)


def _levels(block: Block, counts: Floats, converter: Converter, line_hz: float | None) -> Check:
    half = 1 << (converter.bits - 1)
    if clipped := _names(block, (counts.min(axis=1) <= -half) | (counts.max(axis=1) >= half - 1)):
        text = f"At the converter's limit: {clipped}. Use a smaller burden or a greater ratio."
        return Check("levels", "problem", text)
    if line_hz is None:
        return Check("levels", "warning", "No channel shows the mains: is the circuit live?")
    sizes = zip(block.stream.channels, counts.std(axis=1), strict=True)
    rounded = ((c, float(f"{size * abs(c.scale):.3g}")) for c, size in sizes)
    rms = ", ".join(f"{c.name} {size:,g} {c.unit}".rstrip() for c, size in rounded)
    text = f"At {line_hz:.2f} Hz, before any ratio: {rms}."
    if frozen := _names(block, np.ptp(counts, axis=1) == 0):
        return Check("levels", "warning", f"{text} Never changing, so unused or cut off: {frozen}.")
    return Check("levels", "ok", text)


def _noise(block: Block, counts: Floats, converter: Converter, period: float | None) -> Check:
    """Noise is what does not repeat from one mains cycle to the next, so harmonics are not."""
    noise = counts.std(axis=1)
    if period and counts.shape[1] > period + 8:
        now = np.arange(int(period) + 3, counts.shape[1])
        earlier = interpolate(counts, now.astype(np.float64) - period)
        noise = (counts[:, now] - earlier).std(axis=1) / np.sqrt(2)
    worst = f"{noise.max():.1f} counts RMS, on {block.stream.channels[noise.argmax()].name}"
    if noisy := _names(block, noise > _MOST_NOISE * (1 << (converter.bits - 1))):
        advice = "Look for an open input, a loose screen or a restless load"
        return Check("noise", "warning", f"High on {noisy}: up to {worst}. {advice}.")
    return Check("noise", "ok", f"At most {worst}.")


def _offsets(block: Block, counts: Floats, converter: Converter) -> Check:
    means = counts.mean(axis=1)
    channels = block.stream.channels
    left = abs(means + [channel.offset / (channel.scale or 1) for channel in channels])
    remedies = [
        f"{channel.name} (offset_v = {mean * facts.scale + facts.offset:.4f})"
        if facts.unit == "V"
        else channel.name
        for channel, facts, mean, size in zip(
            channels, converter.channels, means, left, strict=True
        )
        if size > _MOST_OFFSET * (1 << (converter.bits - 1))
    ]
    if remedies:
        return Check("offsets", "warning", f"Correct in the site file: {', '.join(remedies)}.")
    return Check("offsets", "ok", f"At most {left.max():.1f} counts.")


def _units(block: Block, bays: tuple[Bay, ...]) -> Iterator[Check]:
    signals = [s for bay in bays for s in (*bay.currents, bay.residual_current) if s]
    with_ratio = {at for signal in signals for at, weight in signal.terms if abs(weight) != 1}
    in_volts = [
        channel.quantity == "current" and channel.unit == "V" and at not in with_ratio
        for at, channel in enumerate(block.stream.channels)
    ]
    if names := _names(block, in_volts):
        text = f"The amperes of {names} are unknown: give burden_ohm and ct_ratio in a site file."
        yield Check("units", "warning", text)


def _wiring(bay: Bay, phasors: Phasors) -> Iterator[Check]:
    wiring = check_wiring(bay, phasors)
    currents, voltages = np.split(phasors * wiring.signs, [len(bay.currents)])
    senses = [rotation(found, 25, 2) for found in (currents, voltages) if len(found)]
    said = f"{bay.name}: {' '.join(wiring.notes)}"
    if min(wiring.signs) < 0 or any(wiring.dead) or not wiring.paired:
        yield Check("wiring", "problem", said)
    elif wiring.notes:
        yield Check("wiring", "warning", said)
    elif not all(senses):
        text = "polarity and phase order cannot be checked until all phases are live and balanced"
        yield Check("wiring", "warning", f"{bay.name}: {text}.")
    elif len(senses) == 1:
        yield Check("wiring", "ok", f"{bay.name}: alike in polarity, and in the order A, B, C.")
    else:
        lag_deg = np.angle(np.vdot(currents, voltages), deg=True)
        lag = f"the currents {'lag' if lag_deg >= 0 else 'lead'} by {abs(lag_deg):.0f}°"
        if abs(lag_deg) <= _MOST_LOAD_ANGLE_DEG:
            yield Check("wiring", "ok", f"{bay.name}: in the order A, B, C, and {lag}.")
        else:
            causes = "all three CTs are reversed or on the wrong phases"
            text = f"{lag}. Unless it exports power or is unloaded, {causes}"
            yield Check("wiring", "warning", f"{bay.name}: {text}.")
