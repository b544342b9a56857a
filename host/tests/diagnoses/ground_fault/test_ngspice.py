"""Networks that share no code and no modelling choice with the training data.

Lines are ladders of uncoupled phases over an earth conductor, with capacitance between phases.
Loads are in delta, ngspice finds the steady state itself, and there is no anti-aliasing filter.
"""

import subprocess

import numpy as np
import pytest

RATE_HZ, ONSET_S, END_S = 5000.0, 0.16, 0.28
CABLE = (0.2, 0.3e-3, 0.6, 0.3e-3, 0.3e-6, 1e-12)
OVERHEAD = (0.35, 1.2e-3, 0.05, 1.2e-3, 5e-9, 1.5e-9)


def feeder_lines(name, km, kind, load_ohm):
    ohms, henries, earth_ohms, earth_henries, to_earth_f, between_f = (km / 3 * x for x in kind)
    yield from (f"v{name}{p} bus{p} {name}_0{p} 0" for p in "abc")
    yield f"v{name}e 0 {name}_0e 0"
    for k in range(3):
        near, far = f"{name}_{k}", f"{name}_{k + 1}"
        for p, r, h in [*((p, ohms, henries) for p in "abc"), ("e", earth_ohms, earth_henries)]:
            yield f"r{far}{p} {near}{p} {far}{p}m {r}"
            yield f"l{far}{p} {far}{p}m {far}{p} {h}"
            yield f"rl{far}{p} {far}{p}m {far}{p} {6e4 * h}"
        for p, q in ("ab", "bc", "ca"):
            yield f"c{far}{p} {far}{p} {far}e {to_earth_f}"
            yield f"c{far}{p}{q} {far}{p} {far}{q} {between_f}"
    yield from (f"rload{name}{p} {name}_3{p} {name}_3{q} {load_ohm}" for p, q in ("ab", "bc", "ca"))


def draw(seed):
    random = np.random.default_rng(seed)
    count, phase = int(random.integers(2, 6)), "abc"[random.integers(3)]
    kinds = [CABLE, *((CABLE, OVERHEAD)[k] for k in random.integers(2, size=count - 1))]
    lengths = random.uniform(2, 14, count)
    siemens = 3 * 100 * np.pi * sum(km * kind[4] for km, kind in zip(lengths, kinds, strict=True))
    feeder = None if seed % 7 == 6 else int(random.integers(count))
    place = "bus{0} 0" if feeder is None else "f{1}_{2}{0} f{1}_{2}e"
    close_s, ohms = ONSET_S + random.uniform(0, 0.01), np.exp(random.uniform(0, np.log(5000)))
    earthing = [
        ["rn n 0 1e6"],
        [f"ln n m {1 / (1.08 * 100 * np.pi * siemens)}", "rm m 0 1", f"rn n 0 {20 / siemens}"],
        [f"rn n 0 {random.uniform(10, 200)}"],
    ][seed % 3]
    lines = [
        *earthing,
        f"sfault {place.format(phase, feeder, random.integers(1, 4))} on 0 contact",
        f".model contact sw vt=0.5 ron={ohms} roff=1e10",
        f"von on 0 pwl(0 0 {close_s} 0 {close_s + 1e-6} 1)",
    ]
    for k, p in enumerate("abc"):
        lines.append(f"b{p} s{p} n v=8570*sin(100*pi*time-{k}*2*pi/3)*min(time*50,1)")
        lines += [f"rs{p} s{p} t{p} 0.08", f"ls{p} t{p} bus{p} 2.5m", f"rp{p} t{p} bus{p} 200"]
    for k, (km, kind) in enumerate(zip(lengths, kinds, strict=True)):
        lines += feeder_lines(f"f{k}", km, kind, random.uniform(200, 1500))
    return lines, count, feeder, phase.upper()


def solve(program, lines, count, folder):
    vectors = {f"V{p}": f"v(bus{p})" for p in "abc"}
    vectors |= {f"I0_F{k}": f"i(vf{k}a)+i(vf{k}b)+i(vf{k}c)" for k in range(count)}
    run = [f"tran 40u {END_S} 0 40u uic", f"wrdata out.txt {' '.join(vectors.values())}", "quit"]
    deck = "\n".join(["bus", *lines, ".options abstol=1e-5", ".control", *run, ".endc", ".end\n"])
    (folder / "bus.cir").write_text(deck)
    subprocess.run([program, "-b", "-n", "bus.cir"], cwd=folder, capture_output=True, check=True)
    table = np.loadtxt(folder / "out.txt").T
    time_s = np.arange(0.1, END_S, 1 / RATE_HZ)
    return {n: np.interp(time_s, table[0], v) for n, v in zip(vectors, table[1::2], strict=True)}


@pytest.mark.parametrize("seed", range(14))
def test_a_network_solved_by_ngspice(ngspice, diagnose, tmp_path, seed):
    lines, count, feeder, phase = draw(seed)
    (found,) = diagnose(solve(ngspice, lines, count, tmp_path), RATE_HZ)
    truth = ("bus", None) if feeder is None else ("feeder", f"I0_F{feeder}")
    assert (found.label, found.evidence["feeder"], found.evidence["phase"]) == (*truth, phase)
