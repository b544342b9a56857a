"""What a technician's clamps read in a random tunnel, with the truth beside it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cablewatch.simulation.sheaths.loads import Loading, draw_drive, wander
from cablewatch.simulation.sheaths.network import Phasors, Tunnel, solve
from cablewatch.simulation.sheaths.tunnels import Layout, Range, draw_tunnel, log_uniform

NO_CIRCUIT = -1


@dataclass(frozen=True, slots=True)
class Clamps:
    """What sensor errors are drawn from. Single figures are standard deviations."""

    noise_a: Range = (0.003, 0.03)
    noise_share: Range = (3e-4, 3e-3)
    """Further noise, in proportion to the current."""
    angle_noise_deg: float = 0.0
    """Beyond what the noise above causes."""
    gain_error: float = 0.01
    angle_error_deg: float = 0.7
    drift: float = 5e-4
    """Of the gain, over minutes."""
    crosstalk: float = 3e-4
    jitter_s: float = 0.05
    """Of the time at which each value is taken."""
    reversed_share: float = 0.0
    """How many clamps face the wrong way."""
    coaxial: bool = False
    """Around a coaxial bonding lead, a clamp reads the difference of two loops."""


@dataclass(frozen=True, slots=True)
class Conditions:
    layout: Layout = field(default_factory=Layout)
    loading: Loading = field(default_factory=Loading)
    clamps: Clamps = Clamps()
    points: int = 300
    step_s: float = 1.0


@dataclass(frozen=True, slots=True, eq=False)
class Survey:
    """Channels are in random order."""

    phasors: Phasors
    """(channels, points), in RMS amperes against the voltage of phase A."""
    step_s: float
    circuit_of: NDArray[np.intp]
    """Each channel's circuit, or NO_CIRCUIT."""
    cross_bonded: NDArray[np.bool_]


def simulate(random: Generator, conditions: Conditions, tunnel: Tunnel | None = None) -> Survey:
    tunnel = tunnel or draw_tunnel(random, conditions.layout)
    count, step_s = len(tunnel.circuits), conditions.step_s
    drive = draw_drive(random, conditions.loading, count, conditions.points, step_s)
    cross_bonded = np.repeat([circuit.bonding == "cross" for circuit in tunnel.circuits], 3)
    transfer = solve(tunnel)
    currents = transfer.currents(*drive, place=int(random.integers(4)))
    if not cross_bonded.all():  # these have link boxes only where they are earthed
        currents[~cross_bonded] = transfer.currents(*drive, place=0)[~cross_bonded]
    if conditions.clamps.coaxial:
        following = np.roll(np.arange(3 * count).reshape(count, 3), 1, axis=1).ravel()
        currents -= cross_bonded[:, None] * currents[following]
    order = random.permutation(3 * count)
    readings = measure(random, currents[order], conditions.clamps, step_s)
    return Survey(readings, step_s, order // 3, cross_bonded[order])


def measure(random: Generator, currents: Phasors, clamps: Clamps, step_s: float) -> Phasors:
    count, points = shape = currents.shape
    late = np.clip(random.normal(0, clamps.jitter_s / step_s, shape), -1, 1)
    steps = np.diff(currents, prepend=currents[:, :1], append=currents[:, -1:])
    readings = currents + late * np.where(late > 0, steps[:, 1:], steps[:, :-1])
    readings += clamps.crosstalk * random.standard_normal((count, count)) @ readings
    gains = random.normal(1, clamps.gain_error, (count, 1))
    gains[random.random(count) < clamps.reversed_share] *= -1
    readings *= gains * np.exp(
        1j * np.radians(random.normal(0, clamps.angle_error_deg, (count, 1)))
    )
    readings *= 1 + clamps.drift * wander(random, count, points, 200 / step_s)
    readings *= np.exp(1j * np.radians(random.normal(0, clamps.angle_noise_deg, shape)))
    floor_a, share = log_uniform(random, clamps.noise_a), log_uniform(random, clamps.noise_share)
    noise = random.standard_normal((count, 2 * points)).view(complex)
    return np.asarray(readings + np.hypot(floor_a, share * np.abs(readings)) * noise)
