import json
from dataclasses import replace

import numpy as np
import pytest

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Channel, Stream
from cablewatch.core.site import BaySettings, Line, Site
from cablewatch.formats import read
from cablewatch.power.bays import combine
from cablewatch.power.opening import opening_samples
from cablewatch.power.roles import map_bays

RATE_HZ = 4000
ANGLE = 2 * np.pi * 50 / RATE_HZ * np.arange(240)
SIX = ("Ia", "Ib", "Ic", "Va", "Vb", "Vc")


def phases(rms, lag_deg=0.0, fifth=0.0):
    angle = ANGLE - np.radians(lag_deg + np.array([[0], [120], [240]]))
    return np.sqrt(2) * rms * (np.cos(angle) + fifth * np.cos(5 * angle))


def mapped(channels, values=None, *bays):
    listed = tuple(Channel(c) if isinstance(c, str) else c for c in channels)
    values = np.zeros((len(listed), 240)) if values is None else values
    return map_bays(Stream(0, "continuous", RATE_HZ, listed), values, Site(bay=bays))


def columns(signals):
    return [signal.terms[0][0] for signal in signals]


def in_units(names, units):
    return [Channel(name, unit) for name, unit in zip(names, units.split(), strict=True)]


def test_signals_are_primary_amperes_and_volts_with_their_clip_limits():
    currents = [Channel(n, "mA", primary_ratio=80, clip_limits=(-9000, 8000)) for n in SIX[:3]]
    (bay,) = mapped(currents + in_units(SIX[3:], "kV кВ V"))
    assert combine(bay.currents + bay.voltages, np.ones((6, 1)))[:, 0] == pytest.approx(
        [0.08, 0.08, 0.08, 1000, 1000, 1]
    )
    assert bay.currents[0].clip_limits == pytest.approx((-720, 640))


@pytest.mark.parametrize("names", ["Uab Ubc Uca", "U21 U32", "Uab Ucb", "Ubc Uac"])
def test_line_voltages_give_the_phase_voltages_without_their_zero_sequence(names):
    star = dict(zip("abc123", [*phases(6350)] * 2, strict=True))
    values = np.array([star[name[1]] - star[name[2]] for name in names.split()])
    (bay,) = mapped(names.split(), values)
    assert not bay.to_earth
    assert combine(bay.voltages, values) == pytest.approx(phases(6350), abs=1e-6)


@pytest.mark.parametrize("rows", [[0, 2], [0, 1]])
def test_the_third_current_follows_from_two_cts(rows):
    (bay,) = mapped([SIX[row] for row in rows], phases(100)[rows])
    assert combine(bay.currents, phases(100)[rows]) == pytest.approx(phases(100), abs=1e-9)
    assert "has no CT" in bay.notes[0]


def test_waveforms_show_that_unnamed_channels_are_phases():
    channels = in_units([f"CH{k}" for k in range(1, 8)], "V V V V A A A")
    (bay,) = mapped(channels, np.vstack([np.zeros(240), phases(230), phases(9, 30)]))
    assert (columns(bay.currents), columns(bay.voltages)) == ([4, 5, 6], [1, 2, 3])
    assert "120° apart" in bay.notes[0]


def test_a_few_unnamed_volts_might_be_current_clamps():
    assert mapped(in_units(["CH1", "CH2", "CH3"], "V V V"), phases(0.5)) == ()


def test_numbered_currents_in_phase_are_not_phases():
    assert mapped(["I1", "I2", "I3"], phases(5)[0] * [[1], [0.7], [-1.7]]) == ()


def test_steady_magnitudes_are_not_a_second_bay():
    values = np.vstack([phases(100), np.full((3, 240), 100.0)])
    assert len(mapped([*SIX[:3], "Meter Ia", "Meter Ib", "Meter Ic"], values)) == 1


@pytest.mark.parametrize(
    ("second_bus", "expected"), [(6350, [0, 1, 2]), (0, [0, 1, 2]), (19e3, [])]
)
def test_a_feeder_takes_one_of_two_buses_only_if_the_choice_cannot_matter(second_bus, expected):
    names = [f"{stem}{phase}" for stem in ("Bus 1 U", "Bus 2 U", "Mill I") for phase in "abc"]
    bay = mapped(names, np.vstack([phases(6350), phases(second_bus), phases(90, 20)]))[0]
    assert columns(bay.voltages) == expected


@pytest.mark.parametrize(
    ("volts", "amps", "fifth"), [(6350, 180, 0), (7970, 120, 0.1), (230, 12, 0.05), (57.7, 2, 0.03)]
)
def test_swapped_voltage_and_current_labels_are_undone(volts, amps, fifth):
    values = np.vstack([phases(volts), phases(amps, 25, fifth)])
    (bay,) = mapped(in_units(SIX, "A A A V V V"), values)
    assert (columns(bay.currents), columns(bay.voltages)) == ([3, 4, 5], [0, 1, 2])
    assert "swapped" in bay.notes[0]


@pytest.mark.parametrize(
    ("currents", "voltages"),
    [
        pytest.param(phases(8000, 70), phases(300, fifth=0.2), id="arcing three-phase fault"),
        pytest.param(phases(8000, 0), phases(300, fifth=0.2), id="resistive arc"),
        pytest.param(phases(8000, 250), phases(300, fifth=0.2), id="fault behind the CT"),
        pytest.param(phases(2500, -20), phases(230, fifth=0.03), id="leading low-voltage load"),
        pytest.param(phases(230, -20), phases(6.35), id="kilovolts with no unit"),
        pytest.param(phases(6350), phases(0), id="no voltage"),
    ],
)
def test_real_conditions_are_not_taken_for_swapped_labels(currents, voltages):
    (bay,) = mapped(SIX, np.vstack([currents, voltages]))
    assert (columns(bay.currents), bay.notes) == ([0, 1, 2], ())


def test_units_win_only_when_they_contradict_the_names_both_ways():
    (crossed,) = mapped(in_units(SIX, "kV kV kV A A A"))
    (slipped,) = mapped(in_units(SIX, "A A A A A A"))
    assert (columns(crossed.voltages), columns(slipped.voltages)) == ([0, 1, 2], [3, 4, 5])
    assert "taken as" in crossed.notes[0]
    assert "voltage in A" in slipped.notes[0]


def test_a_declared_quantity_overrides_the_name():
    (bay,) = mapped([Channel(name, quantity="voltage") for name in SIX[:3]])
    assert columns(bay.voltages) == [0, 1, 2]


@pytest.mark.parametrize("samples", [0, 1, 5, 100])
def test_a_short_opening_leaves_it_to_the_names(samples):
    (bay,) = mapped(SIX, np.vstack([phases(90, 20), phases(6350)])[:, :samples])
    assert columns(bay.currents + bay.voltages) == [0, 1, 2, 3, 4, 5]


def test_the_site_overrides_names_and_replaces_ratios():
    channels = [Channel(name, "A", primary_ratio=1000) for name in (*SIX, "In")]
    settings = BaySettings("Mill", ("vc", "-Vb", 4), residual_current="In", ct_ratio="400/5")
    (bay,) = mapped(channels, None, settings)
    assert [signal.terms for signal in bay.currents] == [((5, 80),), ((4, -80),), ((3, 80),)]
    assert (bay.name, bay.voltages, bay.residual_current.terms) == ("Mill", (), ((6, 80),))


def test_a_site_may_name_channels_as_the_header_does_and_line_voltages_as_voltages():
    channels = in_units([*SIX[:3], "Uab", "Ubc", "Uca"], "A A A V V V")
    settings = BaySettings("Mill", ("Ia (A)", "Ib [A]", "Ic"), ("Uab", "Ubc", "Uca"))
    (bay,) = mapped(channels, None, settings)
    assert (columns(bay.currents), bay.to_earth) == ([0, 1, 2], False)


def test_a_core_balance_ct_keeps_its_own_ratio():
    channels = [*SIX[:3], Channel("In", primary_ratio=50)]
    settings = BaySettings("Mill", ct_ratio=80)
    assert mapped(channels, None, settings)[0].residual_current.terms == ((3, 50),)
    settings = BaySettings("Mill", ct_ratio=80, residual_ct_ratio="100:1")
    assert mapped(channels, None, settings)[0].residual_current.terms == ((3, 100),)


def test_a_site_bay_without_channels_adds_to_the_one_found():
    names = [f"{stem} I{phase}" for stem in ("Mill", "Dock") for phase in "abc"]
    line = Line(4.2, (0.1, 0.1), (0.9, 0.3))
    mill, dock = mapped(names, None, BaySettings("Dock", ct_ratio=80, line=line))
    assert (mill.currents[0].terms, dock.currents[0].terms) == (((0, 1),), ((3, 80),))
    with pytest.raises(InputError, match=r"'Quay'.*'Mill', 'Dock'"):
        mapped(names, None, BaySettings("Quay", ct_ratio=80))


@pytest.mark.parametrize(
    ("currents", "message"),
    [
        (("Ia", "Ib", "CH9"), "bay 'Mill': there is no channel 'CH9'; the channels are 'Ia', 'Ib'"),
        ((1, 2, 5), "no channel 5"),
        ((0, 1, 2), "no channel 0"),
        (("Ia", "Ib", "Ic"), "several channels are named 'Ic': give its number, 3 or 4"),
        (("Ia", "Ib", 1), "'Ia' is listed 2 times"),
    ],
)
def test_a_site_bay_that_does_not_fit_the_stream(currents, message):
    with pytest.raises(InputError, match=message):
        mapped(["Ia", "Ib", "Ic", "Ic"], None, BaySettings("Mill", currents))


def test_bursts_and_trends_have_no_bays():
    stream = Stream(0, "burst", 1e7, (Channel("HFCT"),))
    site = Site(bay=(BaySettings("Mill", SIX[:3]),))
    assert map_bays(stream, np.zeros((1, 9)), site) == ()
    assert map_bays(replace(stream, kind="trend"), np.zeros((1, 9)), site) == ()


def bays_in(path, **options):
    first = read(path, **options).waveforms[0]
    return map_bays(first.stream, first.values[:, : opening_samples(first.rate_hz)], Site())


def test_every_field_record_maps_as_named(data_dir):
    paths = sorted((data_dir / "incipient-field/waveform").iterdir())
    names = ["Ia", "Ib", "Ic", "In", "Va", "Vb", "Vc"]
    found = {bays_in(path, rate_hz=4096, channels=names) for path in paths}
    assert len(paths) == 168
    assert {replace(bay, notes=()) for (bay,) in found} == set(mapped(names))
    assert all("order A, C, B" in note for (bay,) in found for note in bay.notes)


def test_every_bench_record_has_both_ends_of_the_generator(data_dir):
    for path in sorted((data_dir / "generator-bench").glob("*.csv")):
        found = [columns(bay.currents + bay.voltages) for bay in bays_in(path)]
        assert found == [[4, 5, 6, 0, 1, 2], [7, 8, 9, 0, 1, 2]], path.name


def test_tree_contact_and_motor_start_records(data_dir):
    for path in (data_dir / "incipient-field/tree-contact").glob("*.CFG"):
        (bay,) = bays_in(path)
        signals = (*bay.voltages, bay.residual_voltage, *bay.currents, bay.residual_current)
        assert columns(signals) == list(range(8))
    (path,) = (data_dir / "incipient-field/motor-start").glob("*.CFG")
    on_the_bus = [bay for bay in bays_in(path) if columns(bay.voltages) == [0, 1, 2]]
    assert [columns(bay.currents)[0] for bay in on_the_bus] == list(range(48, 80, 4))


def test_recorder_files_agree_with_their_model_labels(data_dir):
    folder = data_dir / "user-files"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    # The labels give one of two coupled busbars, or a busbar where the line has its own VTs.
    other_voltages = {"2.cfg": [4, 5, 6], "xtz.cfg": [0, 1, 2], "ymz.cfg": [20, 21, 22]}
    labelled = {name: e["model_labelled"] for name, e in expected.items() if "model_labelled" in e}
    assert len(labelled) == 14
    for name, label in labelled.items():
        path = folder / name
        currents = label["current_columns"] or []
        (bay,) = [bay for bay in bays_in(path) if columns(bay.currents) == currents]
        voltages = columns(bay.voltages) if bay.to_earth else []
        assert voltages == other_voltages.get(path.name, label["voltage_columns"] or []), name
