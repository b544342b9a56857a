"""Oscilloscopes' exports, one for each layout of each maker."""

import numpy as np
import pytest
from scipy.io import savemat

from cablewatch.core.errors import InputError
from cablewatch.formats import read

TIMES_S = np.arange(200) / 1000 - 0.1
VALUES = np.round([15 * np.sin(314 * TIMES_S + 1), 2 * np.cos(314 * TIMES_S)], 2)


def body(form):
    samples = enumerate(zip(TIMES_S, *VALUES, strict=True))
    return "".join(
        form.format(n=n, t=t, ms=1e3 * t, us=1e6 * t, a=a, b=b) + "\n" for n, (t, a, b) in samples
    )


def beside(settings, text):
    """With the settings down the side, in three columns at each @."""
    settings = iter(settings.splitlines())
    return "".join(line.replace("@", next(settings, ",,")) + "\n" for line in text.splitlines())


ONE, TWO = body("{t:+E},{a:+E}"), body("{t:+E},{a:+E},{b:+E}")
TDS = "Record Length,2.0e+02,\nSample Interval,1.0e-03,\n,,\nSource,CH1,\nVertical Units,A,"
SDS = "Record Length,200,\nSample Interval,CH1:0.001,\nHorizontal Scale,0.0005,\nProbe,10,"
MSO = "Model,MSO58\nChannel,CH1,,Channel,CH2\nSample Interval,1e-3,,Sample Interval,1e-3\n"
MSO += "Record Length,200,,Record Length,200\nVertical Units,V,,Vertical Units,A\n\n"
INFINIIUM = "Revision:,0\nType:,raw\nStart:,0\nPoints:,200\nCount:,1\nXDispRange:,0.2\n"
INFINIIUM += "XDispOrg:,-0.1\nXInc:,1.0E-3\nXOrg:,-0.1\nYUnits:,Volt\nTime:,10:11:12:00\n"
RTH = "Model,RTH1004,\nRecord Length,200,\nSample Interval,0.001,\nVertical Unit,V,A\n,,\n"
VOLTS, MIXED = "CH1 Volt, CH2 Volt", "CH1 V, CH2 A"
SCOPES = {
    "keysight": ("x-axis,1,2\nsecond,Volt,Volt\n" + TWO, VOLTS),
    "keysight labels": ("x-axis,IA,VA\nsecond,Ampere,Volt\n" + TWO, "IA Ampere, VA Volt"),
    "keysight segments": ("Points per Segment =,200\nx-axis,1,2\nsecond,Volt,Volt\n" + TWO, VOLTS),
    "infiniium": (INFINIIUM + "Data:,\n" + ONE, "CH1 Volt"),
    "infiniium values": (INFINIIUM + "Data:\n" + body("{a:E}"), "CH1 Volt"),
    "infiniium empty times": (INFINIIUM + "Data:,\n" + body(",{a:E}"), "CH1 Volt"),
    "infiniium time tags": (
        INFINIIUM + "Time Tags (Channel 1),Channel 1\ndouble precision,double precision\n" + ONE,
        "Channel 1 Volt",
    ),
    "picoscope": (
        "Time,Channel A,Channel B\n(µs),(V),(mV)\n\n" + body("{us:.8f}, {a}, {b}"),
        "Channel A V, Channel B mV",
    ),
    "picoscope abroad": (
        "Aika;Kanava A\n(ms);(A)\n\n" + body("{ms:.8f};{a:.8f}").replace(".", ","),
        "Kanava A A",
    ),
    "rigol ds1000z": (
        "X,CH1,CH2,START,INCREMENT,\nSequence,Volt,Volt,-1e-1,1e-3\n" + body("{n},{a},{b},"),
        VOLTS,
    ),
    "rigol no index": ("CH1,CH2,Start,Increment,\nVolt,Volt,0,1e-3\n" + body("{a},{b},"), VOLTS),
    "rigol two clocks": (
        "X,CH1,X,CH2,\nSecond,Volt,Second,Volt,\n" + body("{t:e},{a},{t:e},{b},"),
        VOLTS,
    ),
    "rigol dho": ("Time(s),CH1V,CH2A\n" + TWO, MIXED),
    "rigol dho memory": ("CH1V,CH2A,t0 =-1.0e-01, tInc = 1.0e-03,\n" + body("{a},{b},,"), MIXED),
    "rigol dho one": ("CH1V,t0 =-1.0e-01, tInc = 1.0e-03,\n" + body("{a:e}"), "CH1 V"),
    "rigol mso5000": ("CH1(V),CH2(A),t0 = -0.1s, tInc = 0.001s,\n" + body("{a},{b},,"), MIXED),
    "rohde rtb": ("in s,CH1 in V,CH2 in A\n" + TWO, MIXED),
    "rohde rtm": ("[s],CH1[V],CH2[A]\n" + TWO, MIXED),
    "rohde rto": (body("{t:e};{a};{b}"), "CH1 , CH2 "),
    "rohde rth": (RTH + "TIME,CH1,CH2\n" + TWO, MIXED),
    "rohde rth values": (RTH + ",CH1,CH2\n" + body(",{a},{b}"), MIXED),
    "siglent sds1000": (
        beside(SDS, "@,Source,CH1,CH2\n@,Second,Volt,Volt\n" + body("@,{t:.11f},{a},{b}")),
        VOLTS,
    ),
    "siglent x-e": (
        "Record Length,Analog:200\nSample Rate,1000.0\nSecond,Volt,Volt\n" + TWO,
        VOLTS,
    ),
    "siglent plus": (
        "Record Length,Analog:200\nSample Interval,CH1:0.001,CH2:0.001\n"
        "Vertical Units,CH1:V,CH2:A\nSource,CH1,CH2\nSecond,Value,Value\n" + TWO,
        MIXED,
    ),
    "tektronix tds": (beside(TDS, body("@,{t:17.12f},{a:10.5f},")), "CH1 A"),
    "tektronix tbs": (
        beside(TDS, body("@,{t:e},{a},,@,{t:e},{b},")).replace(",,Source,CH1", ",,Source,CH2"),
        "CH1 A, CH2 A",
    ),
    "tektronix dpo": ("Model,DPO4034\nVertical Units,V,A\nLabel,,\nTIME,CH1,CH2\n" + TWO, MIXED),
    "tektronix labels": ("Vertical Units,V,A\nLabel,Va,Ia\nTIME,CH1,CH2\n" + TWO, "Va V, Ia A"),
    "tektronix mso": (MSO + "Labels,,\nTIME,CH1,CH2\n" + TWO, MIXED),
    "tektronix mso clocks": (MSO + "TIME,CH1,,TIME,CH2\n" + body("{t:e},{a},,{t:e},{b}"), MIXED),
    "labview": (
        "Samples\t200\t200\nY_Unit_Label\tV\tA\nDelta_X\t0.001\t0.001\n***End_of_Header***\n"
        "X_Value\tCH1\tCH2\tComment\n" + body("\t{a}\t{b}"),
        MIXED,
    ),
    "yokogawa": (
        '"TraceName","CH1","CH2"\n"VUnit","V","A"\n"SampleRate",1000,1000\n"HUnit","s","s"\n\n'
        + body(",{a:E},{b:E}"),
        MIXED,
    ),
    "many settings": (
        "".join(f"Setting {n},{n}\n" for n in range(300)) + "TIME,CH1 (V),CH2 (A)\n" + TWO,
        MIXED,
    ),
}


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "x.csv").write_text(text, "utf-8")
        return read(tmp_path / "x.csv")

    return load


@pytest.mark.parametrize(("text", "channels"), SCOPES.values(), ids=SCOPES)
def test_each_layout_gives_its_names_units_rate_and_values(load, text, channels):
    recording = load(text)
    (waveform,) = recording.waveforms
    assert (waveform.rate_hz, recording.notes) == (1000, ())
    assert ", ".join(f"{c.name} {c.unit}" for c in recording.channels) == channels
    np.testing.assert_array_equal(waveform.values, VALUES[: len(recording.channels)])


def test_a_header_of_thousands_of_settings_is_not_a_channel(load):
    settings = "".join(f"Setting {n},{n}\n" for n in range(2500))
    rows = "".join(f"{n / 1000},{n % 7}.5\n" for n in range(6000))
    (waveform,) = load(f"{settings}TIME,CH1\n{rows}").waveforms
    np.testing.assert_array_equal(waveform.values[0], np.arange(6000) % 7 + 0.5)


def test_rohde_and_schwarz_keep_the_rate_in_a_second_file(tmp_path):
    (tmp_path / "a.Wfm.csv").write_text(body("{a}"))
    (tmp_path / "a.csv").write_text("RecordLength:200:\nResolution:1e-010:\n")
    assert read(tmp_path / "a.Wfm.csv").waveforms[0].rate_hz == 1e10
    (tmp_path / "a.csv").write_text("Resolution:1e-010:\nSignalResolution:4e-010:\n")
    assert read(tmp_path / "a.Wfm.csv").waveforms[0].rate_hz == 2.5e9


def test_decimal_commas_between_commas_are_refused(load):
    with pytest.raises(InputError, match="commas both"):
        load("Temps,Canal A\n(ms),(V)\n\n" + body("{ms:.8f},{a:.8f}").replace(".", ","))


def check_clipped(recording):
    (waveform,) = recording.waveforms
    inside = VALUES[0][abs(VALUES[0]) < 14]
    limits = inside.min(), inside.max()
    np.testing.assert_array_equal(waveform.values[0], VALUES[0].clip(*limits))
    assert recording.channels[0].clip_limits == waveform.channels[0].clip_limits == limits
    assert (recording.gaps, len(recording.notes)) == ((), 1)


@pytest.mark.parametrize("mark", ["∞", "Infinity", "9.9E+37"])
def test_over_range_is_clipping_and_not_a_gap(load, mark):
    cells = [a if abs(a) < 14 else "-" * int(a < 0) + mark for a in VALUES[0]]
    rows = [f"{t:.3f},{cell}\n" for t, cell in zip(TIMES_S, cells, strict=True)]
    check_clipped(load("Time,Channel A\n(s),(V)\n\n" + "".join(rows)))


def test_a_picoscopes_matlab_file(tmp_path):
    volts = np.where(abs(VALUES[0]) < 14, VALUES[0], np.copysign(np.inf, VALUES[0]))
    variables = {"A": volts[:, None], "Tstart": -0.1, "Tinterval": 1e-3, "Length": 200}
    savemat(tmp_path / "x.mat", variables, format="4")
    check_clipped(read(tmp_path / "x.mat"))
    assert read(tmp_path / "x.mat").waveforms[0].rate_hz == 1000


def test_an_infinity_that_the_signal_does_not_run_into_is_a_gap(load):
    lines = ONE.splitlines()
    row = 20 + int(VALUES[0, 20:40].argmin())
    lines[row] = f"{TIMES_S[row]:E},inf"
    recording = load("time,Ia\n" + "\n".join(lines) + "\n")
    assert [(gap.first, gap.count) for gap in recording.gaps] == [(row, 1)]
