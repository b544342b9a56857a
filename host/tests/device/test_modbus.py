"""Against pymodbus servers that the tests start on the loopback interface."""

import struct
import threading
from contextlib import closing

import numpy as np
import pytest
from pymodbus.simulator import DataType, SimData, SimDevice

from cablewatch.core.errors import DeviceError, InputError
from cablewatch.core.signals import Block, Gap, Notice
from cablewatch.core.site import Modbus, Register, Source, site_from_dict
from cablewatch.device.modbus import ModbusSource
from cablewatch.simulation.box.server import listening


def words(form, *values):
    packed = struct.pack(">" + form, *values)
    return list(struct.unpack(f">{len(packed) // 2}H", packed))


def device(holding, number=1, action=None):
    def block(values, kind=DataType.REGISTERS):
        return [SimData(0, values=values, datatype=kind)]

    coils, contacts = (block(bits, DataType.BITS) for bits in ([False, True], [True, False]))
    return SimDevice(number, (coils, contacts, block(holding), block([77])), action=action)


def polling(port, *registers, **settings):
    source = Source(port, patience_s=60, modbus=Modbus(registers, poll_s=0.02, **settings))
    return closing(ModbusSource(source).items(threading.Event()))


def until(items, kind):
    seen = []
    while not seen or not isinstance(seen[-1], kind):
        seen.append(next(items))
    return seen


def test_every_type_and_table_is_decoded_with_reads_alone():
    requests = set()

    async def note(code, _start, address, count, *_):
        requests.add((code, address, count))

    holding = words("hHiIfdHHh", -215, 65000, -70000, 4_000_000_000, 0.1, 1e-9, 0b100, 7, -32768)
    expected = [
        (Register("a", 0, scale=0.1, offset=1), -20.5),
        (Register("b", 1, type="uint16"), 65000),
        (Register("c", 2, type="int32"), -70000),
        (Register("d", 4, type="uint32"), 4e9),
        (Register("e", 6, type="float32"), 0.1),
        (Register("f", 8, type="float64"), 1e-9),
        (Register("g", 12, bit=2), 1),
        (Register("h", 12, bit=1), 0),
        (Register("j", 14, missing=(-32768,)), np.nan),
        (Register("k", 1, table="coil"), 1),
        (Register("l", 1, table="discrete"), 0),
        (Register("m", 0, table="input"), 77),
        (Register("n", 0, device=2), 5),
    ]
    registers = [r for r, _ in expected] + [Register("i", 13, categories={3: "open", 7: "shut"})]
    devices = [device(holding, action=note), device([5], 2)]
    with listening(devices) as port, polling(port, *registers) as items:
        block = until(items, Block)[-1]
    np.testing.assert_array_equal(block.values()[:, 0], [*(value for _, value in expected), 1])
    assert block.stream.channels[-1].categories == ("open", "shut")
    assert {code for code, _, _ in requests} == {1, 2, 3, 4}
    assert [request for request in requests if request[0] == 3] == [(3, 0, 15)]


def test_swapped_words_and_more_registers_than_one_request_holds():
    holding = [word for n in range(100) for word in words("f", n / 4)[::-1]]
    registers = [Register(f"r{n}", 2 * n, type="float32") for n in range(100)]
    with (
        listening(device(holding)) as port,
        polling(port, *registers, word_order="little") as items,
    ):
        assert until(items, Block)[-1].values()[:, 0].tolist() == [n / 4 for n in range(100)]


def test_a_refused_address_is_named_once_and_the_rest_go_on():
    registers = Register("good", 0), Register("bad", 500)
    with listening(device([4])) as port, polling(port, *registers) as items:
        notice, *_, block = until(items, Block)
        assert "addresses 500 to 500 (bad): it has no such address" in notice.text
        np.testing.assert_array_equal(block.values()[:, 0], [4, np.nan])
        assert not any(isinstance(item, Notice) for item in until(items, Block))


def test_an_outage_is_a_gap_of_just_the_polls_that_it_took():
    first = listening(device([1]))
    port = first.__enter__()
    with polling(port, Register("a", 0)) as items:
        before = until(items, Block)[-1]
        first.__exit__(None, None, None)
        assert until(items, Notice)[-1].problem
        with listening(device([2]), int(port.rpartition(":")[2])):
            *_, back, gap, after = until(items, Block)
    assert "is back" in back.text
    assert isinstance(gap, Gap)
    assert (gap.first, gap.first + gap.count) == (before.end, after.first)
    assert after.values().item() == 2


def test_a_device_that_gives_nothing_is_an_error_at_the_start(tmp_path):
    def describe(port):
        ModbusSource(Source(port, patience_s=60, modbus=Modbus((Register("a", 9),)))).describe()

    with listening(device([1])) as port, pytest.raises(DeviceError, match="no such address"):
        describe(port)
    with pytest.raises(DeviceError, match="Cannot connect"):
        describe(str(tmp_path / "no-such-port"))
    with pytest.raises(InputError, match="not an address"):
        describe("modbus://")


@pytest.mark.parametrize(
    ("register", "message"),
    [
        ({"adress": 1}, "did you mean address"),
        ({"type": "float32", "bit": 1}, "16-bit"),
        ({"scale": 0}, "cannot be zero"),
    ],
)
def test_a_wrong_map_is_named(register, message):
    modbus = {"register": [{"name": "a", "address": 0, **register}]}
    with pytest.raises(InputError, match=message):
        site_from_dict({"source": [{"port": "COM3", "modbus": modbus}]})
