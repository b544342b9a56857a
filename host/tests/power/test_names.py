"""Kinds of channel name, through to the bays that they give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cablewatch.core.signals import Channel, Stream
from cablewatch.core.site import Site
from cablewatch.power.roles import bay_settings, map_bays
from cablewatch.power.units import parse_unit


def channels(text):
    """Channels from "name|unit|phase|bay, ..."."""
    rows = [(*entry.split("|"), "", "", "")[:4] for entry in text.split(", ")]
    return tuple(
        Channel(name, unit, phase=phase or None, bay=bay or None) for name, unit, phase, bay in rows
    )


def bays(text):
    """By names alone: the line is dead."""
    stream = Stream(0, "continuous", 4000, channels(text))
    return map_bays(stream, np.zeros((len(stream.channels), 240)), Site())


def layout(bay):
    def columns(signals):
        return [s.terms[0][0] if len(s.terms) == 1 else None for s in signals if s]

    residuals = [bay.residual_current, bay.residual_voltage]
    return columns(bay.currents), columns(bay.voltages), columns(residuals)


@pytest.mark.parametrize(
    "names",
    [
        "Ia, Ib, Ic, Va, Vb, Vc",
        "IA, IB, IC, UA, UB, UC",
        "ia, ib, ic, va, vb, vc",
        "i_a, i_b, i_c, v_an, v_bn, v_cn",
        "IL1, IL2, IL3, UL1, UL2, UL3",
        "iL1, iL2, iL3, uL1E, uL2E, uL3E",
        "I L1, I L2, I L3, U L1-N, U L2-N, U L3-N",
        "I1, I2, I3, U1, U2, U3",
        "I1, I2, I3, V1N, V2N, V3N",
        "I_R, I_S, I_T, U_R, U_S, U_T",
        "IR, IY, IB, VRN, VYN, VBN",
        "IR, IW, IB, VR, VW, VB",
        "Iu, Iv, Iw, Vu, Vv, Vw",
        "I(A), I(B), I(C), V(A), V(B), V(C)",
        "Ia_A, Ib_A, Ic_A, Va_V, Vb_V, Vc_V",
        "IA(A), IB(A), IC(A), VA(kV), VB(kV), VC(kV)",
        "Current A, Current B, Current C, Voltage A, Voltage B, Voltage C",
        "CurrentA, CurrentB, CurrentC, VoltageA, VoltageB, VoltageC",
        "current_1, current_2, current_3, voltage_1, voltage_2, voltage_3",
        "Phase A Current, Phase B Current, Phase C Current, A-N Volts, B-N Volts, C-N Volts",
        "Phase 1 Amps, Phase 2 Amps, Phase 3 Amps, Voltage AN, Voltage BN, Voltage CN",
        "I phase A, I phase B, I phase C, V PhA, V PhB, V PhC",
        "A_I, B_I, C_I, A_V, B_V, C_V",
        "L1 I, L2 I, L3 I, L1 U, L2 U, L3 U",
        "L1|A, L2|A, L3|A, L1|V, L2|V, L3|V",
        "Red current, Yellow current, Blue current, Red volts, Yellow volts, Blue volts",
        "Strom L1, Strom L2, Strom L3, Spannung L1, Spannung L2, Spannung L3",
        "Corrente fase A, Corrente fase B, Corrente fase C, Tensão A, Tensão B, Tensão C",
        "Iа, Iв, Iс, UА, UВ, UС",
        "Ток фазы А, Ток фазы В, Ток фазы С, Напряжение ф.А, Напряжение ф.В, Напряжение ф.С",
        "A相电流, B相电流, C相电流, A相电压, B相电压, C相电压",
        "电流A相, 电流B相, 电流C相, 电压Ｕａ, 电压Ｕｂ, 电压Ｕｃ",
        "1-Ia, 2-Ib, 3-Ic, 4-Ua, 5-Ub, 6-Uc",
        "F1-IA, F2-IB, F3-IC, F5-VA, F6-VB, F7-VC",
        "CH1 Ia, CH2 Ib, CH3 Ic, CH4 Va, CH5 Vb, CH6 Vc",
        "Ia (CT1), Ib (CT2), Ic (CT3), Va (VT1), Vb (VT2), Vc (VT3)",
        "CH1|A|A, CH2|A|B, CH3|A|C, CH4|kV|L1, CH5|kV|L2, CH6|kV|L3",
        "Ia|A|A, Ib|A|A, Ic|A|A, Ua|V|A, Ub|V|A, Uc|V|A",
        "I1|A|7|1, I2|A|8|2, I3|A|9|3, V1|V|0|4, V2|V|1|5, V3|V|2|6",
        "Ia|V, Ib|V, Ic|V, Va|V, Vb|V, Vc|V",
    ],
)
def test_a_lone_unnamed_bay(names):
    (bay,) = bays(names)
    assert (bay.name, layout(bay)) == ("feeder", ([0, 1, 2], [3, 4, 5], []))


@pytest.mark.parametrize(
    "names",
    [
        "LINE_A_IL1, LINE_A_IL2, LINE_A_IL3, LINE_A_UL1, LINE_A_UL2, LINE_A_UL3",
        "CT Ia, CT Ib, CT Ic, VT Ua, VT Ub, VT Uc",
        "Line In Ia, Line In Ib, Line In Ic, Bus I Ua, Bus I Ub, Bus I Uc",
        "IAW, IBW, ICW, VAY, VBY, VCY",
        "IL1B, IL2B, IL3B, UL1B, UL2B, UL3B",
        "IL1-A, IL2-A, IL3-A, UL1-A, UL2-A, UL3-A",
        "IA LT1, IB LT1, IV LT1, VA LT1, VB LT1, VV LT1",
        "B1_CUR_A, B1_CUR_B, B1_CUR_C, B1_VOL_A, B1_VOL_B, B1_VOL_C",
        "Intensidad R, Intensidad S, Intensidad T, Tension R, Tension S, Tension T",
        "IGENA, IGENB, IGENC, VGENA, VGENB, VGENC",
        "Isa, Isb, Isc, Vsa, Vsb, Vsc",
        "I_load_a, I_load_b, I_load_c, V_bus_a, V_bus_b, V_bus_c",
        "IaLine, IbLine, IcLine, VaBus, VbBus, VcBus",
        "Ia1, Ib1, Ic1, Va1, Vb1, Vc1",
        "I1a, I1b, I1c, V1a, V1b, V1c",
        "I1_A, I1_B, I1_C, V1_A, V1_B, V1_C",
        "Ia101, Ib101, Ic101, Ua101, Ub101, Uc101",
        "MMXU1.A.phsA|A, MMXU1.A.phsB|A, MMXU1.A.phsC|A, PhV.phsA, PhV.phsB, PhV.phsC",
        "MPI3p1:I A, MPI3p1:I B, MPI3p1:I C, MPV3p1:V A, MPV3p1:V B, MPV3p1:V C",
        "出线A相电流, 出线B相电流, 出线C相电流, 6kV I母A相电压, 6kV I母B相电压, 6kV I母C相电压",
        "Cardiff Ia, Cardiff Ib, Cardiff Ic, 11 kV Va, 11 kV Vb, 11 kV Vc",
        "Feeder B Ia, Feeder B Ib, Feeder B Ic, Bus A Va, Bus A Vb, Bus A Vc",
        "Neutral Bay Ia, Neutral Bay Ib, Neutral Bay Ic, A to earth|V, B to earth|V, C to earth|V",
    ],
)
def test_a_lone_named_bay(names):
    assert [layout(bay) for bay in bays(names)] == [([0, 1, 2], [3, 4, 5], [])]


@pytest.mark.parametrize(
    ("current", "voltage"),
    [
        ("In", "Vn"),
        ("3I0", "3U0"),
        ("3Io", "3Uо"),
        ("I0", "U0"),
        ("iE", "uEN"),
        ("IG", "V_res"),
        ("Neutral current", "Residual voltage"),
        ("Current N", "Voltage N"),
        ("零序电流", "零序电压"),
        ("I4|A|N", "U4|V|N"),
        ("3I0|A|C", "3U0|V|A"),
    ],
)
def test_residual_channels(current, voltage):
    (bay,) = bays(f"Ia, Ib, Ic, {current}, Va, Vb, Vc, {voltage}")
    assert layout(bay) == ([0, 1, 2], [4, 5, 6], [3, 7])


@pytest.mark.parametrize("form", ["MP I-3ph 1:I {}", "I{}_G1", "I{}W"])
def test_a_residual_is_named_like_its_phases(form):
    (bay,) = bays(", ".join(map(form.format, "ABCG")))
    assert layout(bay) == ([0, 1, 2], [], [3])


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("IA, IC, IB", ([0, 2, 1], [], [])),
        ("Ua, Ia, Ub, Ib, Uc, Ic", ([1, 3, 5], [0, 2, 4], [])),
        ("IB, IR, IY", ([1, 2, 0], [], [])),
        ("Ia|A|C, Ib|A|B, Ic|A|A", ([2, 1, 0], [], [])),
        ("Ia, Ic, 3I0", ([0, None, 1], [], [2])),
        ("IL1, IL3", ([0, None, 1], [], [])),
        ("Uab, Ubc, Uca, Ua, Ub, Uc", ([], [3, 4, 5], [])),
        ("Uab|V|A, Ubc|V|B, Uca|V|C", ([], [None] * 3, [])),
        ("U12, U23, U31, Uo", ([], [None] * 3, [3])),
        ("UL1-L2, UL2-L3, UL3-L1", ([], [None] * 3, [])),
        ("VRY, VYB, VBR", ([], [None] * 3, [])),
        ("Voltage A-B, Voltage B-C, Voltage C-A", ([], [None] * 3, [])),
        ("Ua|V|A, Ub|V|B, Uc|V|C, Ux|V|N", ([], [0, 1, 2], [])),
        ("Ia, Ib, Ic, Id, Ie, In1", ([0, 1, 2], [], [5])),
        ("Ia, Ib, Ic, Ia RMS, Ib RMS, Ic RMS, Idiff A, Idiff B, Idiff C", ([0, 1, 2], [], [])),
        ("IA, IB, IC, IAX, IBX, ICX, Ia remote, Ib remote, Ic remote", ([0, 1, 2], [], [])),
        ("Ia, Ib, Ic, Spare Ia, Spare Ib, Spare Ic", ([0, 1, 2], [], [])),
        ("J1-IA, J1-IB, J1-IC, J1-IG, K1-IG", ([0, 1, 2], [], [3])),
        ("Ia, Ib, Ic, Pa|kW|A, Pb|kW|B, Pc|kW|C", ([0, 1, 2], [], [])),
    ],
)
def test_orders_and_partial_sets(names, expected):
    assert [layout(bay) for bay in bays(names)] == [expected]


@pytest.mark.parametrize(
    "names",
    [
        "CH1|V, CH2|V, CH3|V",
        "Channel A|V, Channel B|V, Channel C|V",
        "Ia",
        "Ia, Ib",
        "Va, Vc",
        "Ia1, Ia2, Ia3",
        "Ia, Ia, Ib, Ib, Ic, Ic",
        "V1, V2, I1, I2",
        "a, b, c",
        "Vin, Vout, Vcc, Vdc",
        ", , ",
    ],
)
def test_what_names_leave_open_stays_unmapped(names):
    assert bays(names) == ()


@pytest.mark.parametrize(
    "feeders",
    [
        "I0_F1, I0_F2, I0_F3",
        "I01, I02, I03",
        "IN1, IN2, IN3",
        "3I0_1, 3I0_2, 3I0_3",
        "F1-I0, F2-I0, F3-I0",
        "Feeder A I0, Feeder B I0, Feeder C I0",
        "Mill 3I0|A|A, Dock 3I0|A|B, Quay 3I0|A|C",
        "Feeder 1 residual current, Feeder 2 residual current, Feeder 3 residual current",
        "Feeder A residual|A, Feeder B residual|A, Feeder C residual|A",
        "Line A earth current, Line B earth current, Line C earth current",
        "1号线零序电流, 2号线零序电流, 3号线零序电流",
    ],
)
def test_residual_only_feeders_share_the_bus(feeders):
    found = bays(f"Ua, Ub, Uc, 3U0, {feeders}, Coil I0")
    assert [bay.name for bay in found] == [channel.name for channel in channels(feeders)]
    assert [layout(bay) for bay in found] == [([], [0, 1, 2], [k, 3]) for k in (4, 5, 6)]


def three(pattern):
    return ", ".join(pattern.format(phase) for phase in "abc")


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["U{}", "Mill I{}", "Dock I{}"], {"Mill": 0, "Dock": 0}),
        (["U{}", "I{}", "I{}"], {"feeder 1": 0, "feeder 2": 0}),
        (["U{}", "I{}1", "I{}2"], {"feeder 1": 0, "feeder 2": 0}),
        (["U{}", "I{}|A||Mill", "I{}|A||Dock"], {"Mill": 0, "Dock": 0}),
        (["Dock U{}", "Mill U{}", "Mill I{}", "Dock I{}"], {"Mill": 3, "Dock": 0}),
        (["U{}", "I{}", "U{}", "I{}"], {"feeder 1": 0, "feeder 2": 6}),
        (["Bus 1 U{}", "Bus 2 U{}", "Mill bus 2 I{}"], {"Mill bus 2": 3, "Bus 1": 0}),
        (["Bus 1 U{}", "Bus 2 U{}", "Line 1 I{}"], {"Line 1": None, "Bus 1": 0, "Bus 2": 3}),
        (["HV U{}", "HV I{}", "LV I{}"], {"HV": 0, "LV": None}),
        (["33kV U{}", "11kV U{}", "11 kV T1 I{}"], {"11 kV T1": 3, "33kV": 0}),
        (
            ["Bus U{}", "Bay Dock VT U{}", "Bay Mill I{}", "Bay Dock I{}"],
            {"Bay Mill": 0, "Bay Dock": 3},
        ),
        (["Bus U{}", "Dock U{}", "Mill I{}", "Dock I{}"], {"Mill": 0, "Dock": 3}),
    ],
)
def test_which_voltages_each_bay_gets(patterns, expected):
    found = bays(", ".join(map(three, patterns)))
    assert {bay.name: next(iter(layout(bay)[1]), None) for bay in found} == expected


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        *[
            (unit, ("current", 1))
            for unit in ("A", "a", "Amps", "ampere", "А", "Arms", "(A)", "安")
        ],
        *[(unit, ("current", 1e3)) for unit in ("kA", "KA", "кА")],
        *[(unit, ("current", 1e-3)) for unit in ("mA", "MA", "мА")],
        *[(unit, ("voltage", 1e3)) for unit in ("kV", "KV", "кВ", "kVolts")],
        ("µA", ("current", 1e-6)),
        ("В", ("voltage", 1)),
        *[(unit, ("other", 1)) for unit in ("Hz", "deg", "°", "kVA", "MW")],
        *[(unit, (None, 1)) for unit in ("", "none", "pu")],
    ],
)
def test_units(unit, expected):
    assert parse_unit(unit) == expected


PIECES = ["I", "U", "V", "a", "b", "c", "L", "0", "1", "2", "3", "N", " ", "-", "_", "电流", "Ⅰ"]
WORDS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


@given(
    st.lists(
        st.builds(
            Channel,
            WORDS | st.sampled_from(["Ia", "Ib", "Ic", "-Ia", "Uab", "Ucb", "3I0"]),
            st.sampled_from(["", "A", "kV"]),
            phase=st.sampled_from([None, "A", "B", "C", "N", "1", "AB"]),
            bay=st.sampled_from([None, "x", "y"]),
        ),
        max_size=14,
    )
)
def test_any_names_give_bays_that_a_site_file_can_repeat(listed):
    stream, opening = Stream(0, "continuous", 4000, tuple(listed)), np.zeros((len(listed), 240))
    found = map_bays(stream, opening, Site())
    again = map_bays(stream, opening, Site(bay=bay_settings(stream, opening, Site())))
    assert [(b.name, b.currents, b.voltages) for b in again] == [
        (b.name, b.currents, b.voltages) for b in found
    ]
