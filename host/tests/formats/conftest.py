"""One signal, written in every format by something other than our own writers where possible."""

import struct

import numpy as np
import pytest

from cablewatch.core.signals import Block, Channel, Settings, Stream
from cablewatch.formats import CaptureWriter

NAMES = ["Ia", "Ib", "Ic"]
RATE_HZ = 4000.0


def three_phase(samples):
    angles = 2 * np.pi * (50 * np.arange(samples) / RATE_HZ + np.arange(3)[:, None] / 3)
    return np.rint(1000 * np.sin(angles + 0.1)).astype(np.int16)


def write_comtrade(
    folder,
    counts,
    data_format="BINARY",
    *,
    rates=None,
    stamps=None,
    numbers=None,
    status=None,
    year="1999",
    limit=32767,
    scaling="1,0",
):
    """A record made row by row from the standard's description; returns its .cfg."""
    length = counts.shape[1]
    status = np.zeros((1, length), int) if status is None else status
    rates = [(RATE_HZ, length)] if rates is None else rates
    stamps = np.arange(length) * 250 if stamps is None else stamps
    numbers = np.arange(length) + 1 if numbers is None else numbers
    old = year == "1991"
    lines = [
        "Mill Road,Relay 7" + ("" if old else f",{year}"),
        f"{len(counts) + len(status)},{len(counts)}A,{len(status)}D",
        *(
            f"{n + 1},{NAMES[n]},{'ABC'[n]},Feeder,A,{scaling},0,{-limit},{limit}"
            + ("" if old else ",400,5,S")
            for n in range(len(counts))
        ),
        *(f"{n + 1},Trip {n}," + ("0" if old else ",,0") for n in range(len(status))),
        "50",
        str(len(rates) if rates[0][0] else 0),
        *(f"{rate_hz},{end}" for rate_hz, end in rates),
        *(("02/01/24" if old else "01/02/2024") + f",10:00:00.{f}" for f in ("000000", "010000")),
        data_format,
        *([] if old else ["1"]),
    ]
    (folder / "x.cfg").write_text("\n".join(lines) + "\n")
    rows = zip(numbers.tolist(), stamps.tolist(), counts.T.tolist(), status.T.tolist(), strict=True)
    with (folder / "x.dat").open("wb") as file:
        for number, stamp, values, bits in rows:
            if data_format == "ASCII":
                file.write(",".join(map(str, [number, stamp, *values, *bits])).encode() + b"\r\n")
                continue
            code = {"BINARY": "h", "BINARY32": "i", "FLOAT32": "f"}[data_format]
            file.write(struct.pack(f"<II{len(values)}{code}", number, stamp % 2**32, *values))
            words = sum(bit << place for place, bit in enumerate(bits))
            file.write(words.to_bytes((len(bits) + 15) // 16 * 2, "little"))
    return folder / "x.cfg"


def write_cff(folder, counts, data_format):
    config = write_comtrade(folder, counts, data_format, year="2013")
    data = config.with_suffix(".dat").read_bytes()
    size = "" if data_format == "ASCII" else f": {len(data)}"
    head = f"--- file type: CFG ---\n{config.read_text()}--- file type: HDR ---\nWords\n"
    head += f"--- file type: DAT {data_format}{size} ---\n"
    (folder / "x.cff").write_bytes(head.encode() + data)
    return folder / "x.cff"


def timed(counts):
    return np.vstack([np.arange(counts.shape[1]) / RATE_HZ, counts]).T


def write_csv(folder, counts):
    np.savetxt(folder / "x.csv", timed(counts), "%.10g", ",", header="time,Ia,Ib,Ic", comments="")
    return folder / "x.csv"


def write_xlsx(folder, counts):
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    book.create_sheet("Notes").append(["Recorded at Mill Road"])
    sheet = book.create_sheet("Data")
    for row in [["Feeder 7"], [], ["time", *NAMES], *timed(counts).tolist()]:
        sheet.append(row)
    book.save(folder / "x.xlsx")
    return folder / "x.xlsx"


def write_wav(folder, counts, width):
    import wave

    frames = np.ascontiguousarray(counts.T, "<i4").view("u1").reshape(-1, 4)[:, :width]
    with wave.open(str(folder / "x.wav"), "wb") as file:
        file.setparams((len(counts), width, RATE_HZ, 0, "NONE", ""))
        file.writeframes(frames.tobytes())
    return folder / "x.wav"


def write_npy(folder, array):
    np.save(folder / "x.npy", array)
    return folder / "x.npy"


def write_npz(folder, counts):
    np.savez(folder / "x.npz", fs=RATE_HZ, **dict(zip(NAMES, counts, strict=True)))
    return folder / "x.npz"


def write_mat(folder, variables):
    from scipy.io import savemat

    savemat(folder / "x.mat", variables, do_compression=True)
    return folder / "x.mat"


def write_tdms(folder, counts):
    from nptdms import ChannelObject, TdmsWriter

    with TdmsWriter(folder / "x.tdms") as writer:
        for half in np.array_split(counts, 2, axis=1):
            channels = zip(NAMES, half, strict=True)
            properties = {"wf_increment": 1 / RATE_HZ, "unit_string": "A"}
            writer.write_segment([ChannelObject("Bay", *c, properties) for c in channels])
    return folder / "x.tdms"


def write_capture(folder, counts):
    stream = Stream(0, "continuous", RATE_HZ, tuple(map(Channel, NAMES)))
    with CaptureWriter(folder / "x.mcap", Settings("test")) as writer:
        for first in range(0, counts.shape[1], 80):
            writer.write(Block(stream, first, counts[:, first : first + 80]))
    return folder / "x.mcap"


NAMELESS = {"channels": NAMES}
FORMATS = {
    "comtrade-1991": (lambda f, c: write_comtrade(f, c, "ASCII", year="1991"), {}),
    "comtrade-ascii": (lambda f, c: write_comtrade(f, c, "ASCII"), {}),
    "comtrade-binary": (write_comtrade, {}),
    "comtrade-binary32": (lambda f, c: write_comtrade(f, c, "BINARY32", year="2013"), {}),
    "comtrade-float32": (lambda f, c: write_comtrade(f, c, "FLOAT32", year="2013"), {}),
    "comtrade-stamped": (lambda f, c: write_comtrade(f, c, rates=[(0, c.shape[1])]), {}),
    "cff-ascii": (lambda f, c: write_cff(f, c, "ASCII"), {}),
    "cff-binary": (lambda f, c: write_cff(f, c, "BINARY"), {}),
    "csv": (write_csv, {}),
    "xlsx": (write_xlsx, {}),
    "wav-16": (lambda f, c: write_wav(f, c, 2), NAMELESS),
    "wav-24": (lambda f, c: write_wav(f, c, 3), NAMELESS),
    "npy-rows": (write_npy, NAMELESS | {"rate_hz": RATE_HZ}),
    "npy-timed": (lambda f, c: write_npy(f, timed(c)), NAMELESS),
    "npy-fields": (
        lambda f, c: write_npy(f, np.rec.fromarrays(timed(c).T, names="t,Ia,Ib,Ic")),
        {},
    ),
    "npz": (write_npz, {}),
    "mat-matrix": (lambda f, c: write_mat(f, {"data": timed(c)}), NAMELESS),
    "mat-struct": (
        lambda f, c: write_mat(f, {"run": dict(zip(NAMES, c, strict=True)), "dt": 1 / RATE_HZ}),
        {},
    ),
    "tdms": (write_tdms, {}),
    "capture": (write_capture, {}),
}


@pytest.fixture(params=FORMATS)
def any_format(request, tmp_path):
    """Writes a number of samples; gives the path, the options that it needs and the values."""

    def make(samples):
        write, options = FORMATS[request.param]
        return write(tmp_path, three_phase(samples)), options, three_phase(samples)

    return make


@pytest.fixture
def counts():
    return three_phase(400)


@pytest.fixture
def record(tmp_path):
    return lambda *args, **kwargs: write_comtrade(tmp_path, *args, **kwargs)
