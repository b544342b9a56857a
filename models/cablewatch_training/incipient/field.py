"""Measured records: a folder whose labels.csv has the columns file, label and group."""

import re
from pathlib import Path

from cablewatch import formats
from cablewatch.core.errors import InputError
from cablewatch.core.signals import Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses.incipient import LABELS, obstacle
from cablewatch.power.bays import combine
from cablewatch.power.opening import opening_samples
from cablewatch.power.roles import map_bays
from cablewatch_training.incipient.records import Record
from cablewatch_training.labels import LabelRow, read_labels

# The files of Xiong et al.'s data set have no header, so its layout is stated here.
PUBLISHED = (
    'Xiong, Liu, Fang, Dai, Luo and Jiang, "Incipient fault identification in power distribution '
    'systems via human-level concept learning", IEEE Trans. Smart Grid 11(6), 2020 (MIT licence). '
    "Labelled by its authors; the groups are inferred."
)
_PUBLISHED_NAME = re.compile(r"waveform/\d+\.txt")
_PUBLISHED_RATE_HZ, _PUBLISHED_CHANNELS = 4096.0, ("Ia", "Ib", "Ic", "In", "Va", "Vb", "Vc")


def load_records(folder: Path) -> tuple[list[Record], str]:
    """The records, and a line that says where they come from."""
    rows = read_labels(folder, LABELS)
    published = all(_PUBLISHED_NAME.fullmatch(row.file) for row in rows)
    records = [_load(folder / row.file, row, published=published) for row in rows]
    return records, PUBLISHED if published else f"The labelled recordings in {folder.name}."


def _load(path: Path, row: LabelRow, *, published: bool) -> Record:
    if published:
        recording = formats.read(path, rate_hz=_PUBLISHED_RATE_HZ, channels=_PUBLISHED_CHANNELS)
    else:
        recording = formats.read(path)
    for waveform in sorted(recording.waveforms, key=lambda w: -w.values.shape[1]):
        stream = Stream(0, "continuous", waveform.rate_hz, waveform.channels)
        opening = waveform.values[:, : opening_samples(waveform.rate_hz)]
        bays = [bay for bay in map_bays(stream, opening, Site()) if not obstacle(stream, (bay,))]
        if len(bays) == 1:
            values = combine(bays[0].currents + bays[0].voltages, waveform.values)
            return Record(values, waveform.rate_hz, row.label, row.group, bays[0].to_earth)
    raise InputError(f"{path} does not hold exactly one bay that the diagnosis can run on")
