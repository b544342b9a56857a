"""Sets aside the channels that are dead, or are not on a cross-bonded cable."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.circuits.traces import Traces, condition, cosine_spectrum, held_still

DEAD, STUCK, SOLID, STEADY = "dead", "stuck", "solidly_bonded", "steady"
_DEAD_SHARE = 0.002  # of the upper quartile of the levels, like _FAINT_SHARE
_FAINT_SHARE = 0.05
_NOISY = 0.1
_HOLDS_ANGLE = 0.6  # the length of the mean unit phasor
# In the paper's cable, 1000 A and sections 20% out drive up to about 200 A round a cross-bonded
# sheath. A sheath that is earthed at both ends carries most of the load.
_SOLID_A, _SOLID_RATIO = 200.0, 2.5
# A sheath that is earthed at one point carries only leakage, which follows the voltage.
_STEADY_A, _STEADY_SWING, _STEADY_RATIO = 20.0, 0.004, 8.0


@dataclass(frozen=True, slots=True, eq=False)
class Screened:
    traces: Traces
    """The remaining channels, conditioned, from the largest current to the smallest."""
    set_aside: dict[str, str]
    angles_drift: bool
    """Whether angles were given, and dropped for having no common reference."""


def screen(raw: Traces) -> Screened:
    if raw.angles is not None and not np.ptp(raw.angles, axis=0).any():  # a logger's placeholder
        raw = replace(raw, angles=None)
    rms_a, loose = condition(replace(raw, angles=None)).rms_a, np.zeros(len(raw.names), bool)
    reasons = _reasons(rms_a, loose)
    if raw.angles is not None and len(live := np.flatnonzero(reasons != DEAD)):
        loose[live] = np.abs(held_still(raw.of(live)).mean(axis=1)) < _HOLDS_ANGLE
        reasons = _reasons(rms_a, loose)
    kept = np.flatnonzero(reasons == "")
    angles_drift = bool(loose[kept].sum() > 1)
    kept = kept[np.argsort(-raw.rms_a[kept].mean(axis=1), kind="stable")]
    traces = (replace(raw, angles=None) if angles_drift else raw).of(kept)
    set_aside = {name: str(why) for name, why in zip(raw.names, reasons, strict=True) if why}
    return Screened(condition(traces) if len(kept) else traces, set_aside, angles_drift)


def swings_a(rms_a: Floats) -> tuple[Floats, Floats]:
    """Each channel's slow deviation, and the deviation of its noise."""
    power = cosine_spectrum(rms_a) ** 2
    slow = power[:, : max(2, power.shape[1] // 10)].sum(axis=1) / rms_a.shape[1]
    return np.sqrt(slow), np.sqrt(power[:, power.shape[1] // 2 :].mean(axis=1))


def _reasons(rms_a: Floats, loose: NDArray[np.bool_]) -> NDArray[np.object_]:
    levels = rms_a.mean(axis=1)
    slow, noise = swings_a(rms_a)
    reasons = np.full(len(levels), "", object)
    reasons[np.ptp(rms_a, axis=1) == 0] = STUCK
    ordinary = levels[levels < _SOLID_A] if (levels < _SOLID_A).sum() > 2 else levels
    usual = np.quantile(ordinary, 0.75)
    faint = (levels < _FAINT_SHARE * usual) & (slow < noise) & (loose | (noise > _NOISY * levels))
    reasons[(levels <= _DEAD_SHARE * usual) | faint] = DEAD

    live = np.flatnonzero(reasons == "")
    live = live[np.argsort(levels[live])]
    apart = levels[live[1:]] > np.maximum(_SOLID_A, _SOLID_RATIO * levels[live[:-1]])
    apart &= levels[live[:-1]] < _SOLID_A
    if apart[2:].any():
        reasons[live[3 + apart[2:].argmax() :]] = SOLID

    live = np.flatnonzero(reasons == "")
    if len(live):
        swing = slow[live] / levels[live]
        limit = min(_STEADY_SWING, np.quantile(swing, 0.75) / _STEADY_RATIO)
        steady = live[(swing < limit) & (levels[live] < _STEADY_A)]
        if len(steady) >= 3:  # one or two can be steady by chance, at right angles to the load
            reasons[steady] = STEADY
    return reasons
