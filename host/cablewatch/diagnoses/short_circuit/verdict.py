"""Each stage's type, from the network and the symmetrical components together.

They weigh equally where the input is like the network's training data, and a disagreement lowers
the confidence. On any other input the symmetrical components decide alone.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.findings import NONE
from cablewatch.core.signals import Floats
from cablewatch.diagnoses.short_circuit import TYPES, features, pattern
from cablewatch.diagnoses.short_circuit.frames import PER_CYCLE, SPAN_CYCLES, Frames, harmonic_share
from cablewatch.diagnoses.short_circuit.levels import LOW_V, TRANSMISSION_V, UNBALANCED_A
from cablewatch.diagnoses.short_circuit.scene import CURRENTS, VOLTAGES, Scene
from cablewatch.diagnoses.short_circuit.timeline import Fault
from cablewatch.power.sequences import POSITIVE, to_sequences

LABELS = (*TYPES, NONE)
type Network = Callable[[NDArray[np.float32]], NDArray[np.float32]]
_LEAST_SHARE = 0.01  # that either judge gives any type, so that neither has a veto
_LEAST_CONFIDENCE, _MOST_ALONE, _MOST_DISAGREEING = 0.45, 0.9, 0.75
_MARGINAL = 1.5
_MOTOR_SAG, _MOTOR_A, _MOTOR_LOADS = 0.18, 2500.0, 25.0


@dataclass(frozen=True, slots=True, eq=False)
class Stage:
    """Types name the scene's rows, not yet the recorded phases."""

    start: float
    end: float
    frames: Frames
    label: str
    confidence: float
    by_network: str
    by_physics: str
    unfamiliar: str | None
    """What was unlike the training data, if anything was."""


def stage_spans(scene: Scene, fault: Fault) -> list[tuple[float, float, Frames]]:
    """Each stage's start, end and frames. One too brief for a frame joins the next."""
    spans: list[tuple[float, float, Frames]] = []
    ends = (*fault.stage_starts[1:], fault.end)
    for start, end in zip(fault.stage_starts, ends, strict=True):
        first, stop = np.searchsorted(
            fault.frames.starts, [start, end - SPAN_CYCLES * scene.period]
        )
        if stop > first:
            spans.append((start, end, fault.frames[first:stop]))
    return spans or [(fault.start, fault.end, fault.frames)]


def describe(scene: Scene, frames: Frames, costs: Floats) -> dict[str, float]:
    """Measures that grow as an input gets stranger. Training records their limits in the card."""
    sequences = frames.voltage_sequences if scene.has_voltages else frames.current_sequences
    _, positive, negative = np.abs(sequences).mean(axis=1)
    return {
        "third harmonic in the currents": float(harmonic_share(frames, CURRENTS, 3).mean()),
        "third harmonic in the voltages": float(harmonic_share(frames, VOLTAGES, 3).mean()),
        "negative over positive sequence": float(negative / (positive + 1e-12)),
        "misfit of every type": float(costs.mean(axis=1).min()),
    }


def judge_stage(
    scene: Scene, span: tuple[float, float, Frames], network: Network, limits: Mapping[str, float]
) -> tuple[Stage, float]:
    """The stage, and the network's probability that it is no short circuit."""
    start, end, frames = span
    opening = frames[:4]  # the network's two cycles
    costs = pattern.misfits(scene, opening)
    physics = pattern.likelihoods(costs)
    answer = network(features.network_input(scene, start, end)).astype(np.float64)
    learned = answer[:-1] / max(answer[:-1].sum(), 1e-12)
    measures = describe(scene, opening, costs)
    unfamiliar = next((name for name, most in limits.items() if measures[name] > most), None)
    if scene.began_earlier:
        unfamiliar = "no healthy cycle before the fault"
    elif scene.has_voltages and not scene.to_earth:
        unfamiliar = "voltages between lines only"
    if unfamiliar:
        shares, most = physics, _MOST_ALONE
    else:
        shares = (physics + _LEAST_SHARE) * (learned + _LEAST_SHARE)
        shares, most = shares / shares.sum(), 1.0
    if physics.argmax() != learned.argmax():
        most = _MOST_DISAGREEING
    best, by_network, by_physics = (TYPES[int(p.argmax())] for p in (shares, learned, physics))
    confidence = min(float(shares.max()), most)
    stage = Stage(start, end, frames, best, confidence, by_network, by_physics, unfamiliar)
    return stage, 0.0 if unfamiliar else float(answer[-1])


def judge(
    scene: Scene, fault: Fault, network: Network, limits: Mapping[str, float]
) -> tuple[list[Stage], str | None] | None:
    """The fault's stages, and why its type is undetermined if it is. None if it was no fault."""
    judged = [judge_stage(scene, span, network, limits) for span in stage_spans(scene, fault)]
    stages = [judged[0][0]]
    for stage, _ in judged[1:]:
        stages += [stage] if stage.label != stages[-1].label else []
    reason = _doubt(scene, fault, stages[-1])
    harmless = min(probability for _, probability in judged)
    if harmless > 0.9 and fault.level < _MARGINAL:
        return None
    if _unscaled(scene, stages[-1]) and fault.end - fault.start < scene.period:
        return None  # one small pulse, with no sign of the mains before it or in it
    if stages[-1].label == "ABC" and _like_a_motor(scene, fault):
        energised = not (scene.has_voltages or scene.loaded or _too_large(scene, fault))
        if energised or _runs_up(scene, fault):
            return None
    return stages, reason


def _doubt(scene: Scene, fault: Fault, stage: Stage) -> str | None:
    frames = stage.frames[:4]
    if scene.dead_current:
        return "a phase current reads nothing, and there are no voltages to go by"
    if scene.loaded and not fault.by_current:
        moved = np.abs(frames.added_currents).max() / scene.load_a
        if moved < (0.2 if fault.ongoing else 0.1) * np.abs(frames.added_voltages).max():
            return (
                "the voltages fell and the currents took no notice: check the VTs and their fuses"
            )
    if _unscaled(scene, stage) and not fault.stopped:
        return "with no load before it and no voltages, nothing shows whether this current is large"
    if fault.like_open_pole:
        return (
            "what fell dead may be short-circuited upstream, or just cut off by a breaker or fuse"
        )
    if stage.label == "ABC" and _like_a_motor(scene, fault) and not _too_large(scene, fault):
        return "a distant three-phase fault and the start of a large motor look alike"
    if (
        stage.label in TYPES[pattern.ONE_PHASE]
        and pattern.earth_evidence(scene, frames).mean() < -1
    ):
        return (
            "one phase stands out with no zero sequence, as when a fault lies beyond a delta-star "
            "transformer, which renames its phases"
        )
    if stage.confidence < _LEAST_CONFIDENCE:
        return "it fits no type clearly"
    return None


def _unscaled(scene: Scene, stage: Stage) -> bool:
    """Neither a load, a voltage nor its own size shows that the current is at fault level."""
    small = np.abs(stage.frames[:4].currents).max() < UNBALANCED_A
    return bool(small and not (scene.has_voltages or scene.loaded))


def _like_a_motor(scene: Scene, fault: Fault) -> bool:
    """A motor draws a reactive current, dips the voltage only so far, and does not stop at once."""
    if not fault.by_current or fault.stopped or len(fault.stage_starts) > 1:
        return False
    if not scene.has_voltages:
        return True
    current = fault.frames.current_sequences[POSITIVE, :PER_CYCLE].mean()
    voltage = to_sequences(fault.frames.voltages[:, :PER_CYCLE])[POSITIVE].mean()
    lag_deg = np.angle(voltage * np.conj(current), deg=True)
    return bool(abs(voltage) > 1 - _MOTOR_SAG and abs(lag_deg) > 30)


def _too_large(scene: Scene, fault: Fault) -> bool:
    """For any motor."""
    amperes = abs(fault.frames.current_sequences[POSITIVE, 0])
    if not scene.has_voltages:
        return bool(
            amperes > min(_MOTOR_A, _MOTOR_LOADS * scene.load_a if scene.loaded else np.inf)
        )
    return bool(scene.phase_v > TRANSMISSION_V or (scene.phase_v > LOW_V and amperes > _MOTOR_A))


def _runs_up(scene: Scene, fault: Fault) -> bool:
    """A motor's current falls as it gains speed. That of a distant fault holds, or is cleared."""
    sizes = np.abs(fault.frames.current_sequences[POSITIVE, 2 * PER_CYCLE :])
    least_cycles = 35 if _too_large(scene, fault) else 2
    falls = sizes.size > least_cycles * PER_CYCLE and sizes[-PER_CYCLE:].mean() < 0.96 * sizes.max()
    return bool(falls)
