"""Runs a device for a moment and reports on its port, firmware, link and inputs."""

import sys
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from os.path import realpath
from pathlib import Path

import numpy as np

from cablewatch.core.errors import DeviceError
from cablewatch.core.signals import Block, Gap, Health, Item, Notice
from cablewatch.core.site import Site, for_source
from cablewatch.device import ports
from cablewatch.device.input_checks import Check, check_inputs
from cablewatch.device.opening import open_device
from cablewatch.device.replies import Description
from cablewatch.device.source import DeviceSource
from cablewatch_firmware import __version__

_RULE_FOLDERS = ("/etc/udev/rules.d", "/usr/lib/udev/rules.d")
_STRETCH_S = 0.2
_MOST_DEAD_SHARE = 0.5


def examine(
    name: str, site: Site, seconds: float, baud: int | None = None, rate_hz: float | None = None
) -> Iterator[Check]:
    try:
        device = open_device(name, site, baud, rate_hz)
        description = device.describe()
    except DeviceError as error:
        yield Check("port", "problem", str(error))
        return
    yield _port(device.port, description)
    yield _versions(description)
    try:
        items = _listen(device, seconds)
    except DeviceError as error:
        yield Check("link", "problem", str(error))
        return
    yield _link(items, description, seconds)
    if description.burst:
        yield _bursts(items, seconds)
    if description.sampler and (stretch := _steadiest(items)):
        yield from check_inputs(stretch, description.sampler, for_source(site, name))
    elif description.sampler:
        yield Check("levels", "warning", "The inputs cannot be checked without a whole waveform.")


def _port(port: str, description: Description) -> Check:
    text = f"{description.device} answers on {port}."
    if sys.platform != "linux" or realpath(port) not in ports.pico_ports():
        return Check("port", "ok", text)
    if any(Path(folder, ports.UDEV_RULE.name).exists() for folder in _RULE_FOLDERS):
        return Check("port", "ok", text)
    advice = "`cablewatch doctor --udev-rule` prints it"
    return Check("port", "warning", f"{text} The udev rule is not installed: {advice}.")


def _versions(description: Description) -> Check:
    if description.firmware == __version__:
        return Check("versions", "ok", f"Firmware {__version__}, as in this release.")
    text = f"Firmware {description.firmware}, and this release has {__version__}"
    return Check("versions", "warning", f"{text}: run `cablewatch flash`.")


def _listen(device: DeviceSource, seconds: float) -> list[Item]:
    """Everything up to the first account that the device gives of itself after `seconds`."""
    stop = threading.Event()
    deadline = threading.Timer(seconds + 3 * device.patience_s, stop.set)
    deadline.start()
    items: list[Item] = []
    try:
        with closing(device.items(stop)) as arriving:
            for item in arriving:
                items.append(item)
                if isinstance(item, Block) and item.stream.time_s(item.end) >= seconds:
                    seconds = 0
                if isinstance(item, Health) and not seconds:
                    break
    finally:
        deadline.cancel()
    return items


def _blocks(items: list[Item], kind: str) -> list[Block]:
    return [item for item in items if isinstance(item, Block) and item.stream.kind == kind]


def _last_health(items: list[Item]) -> Health | None:
    return next((item for item in reversed(items) if isinstance(item, Health)), None)


def _link(items: list[Item], description: Description, seconds: float) -> Check:
    notices = list(dict.fromkeys(i.text for i in items if isinstance(i, Notice) and i.problem))
    blocks = _blocks(items, "continuous") or _blocks(items, "trend")
    health = _last_health(items)
    if description.sampler and not blocks:
        return Check("link", "problem", " ".join(["No samples came.", *notices]))
    said = []
    if blocks and (stream := blocks[0].stream).kind == "continuous":
        kb_per_s = 2 * len(stream.channels) * stream.rate_hz / 1000
        room = description.link_bytes_per_s
        share = f" of the {room / 1000:.0f} that it allows" if room else ""
        said.append(
            f"{len(stream.channels)} channel{'s' * (len(stream.channels) > 1)} at "
            f"{stream.rate_hz:g} S/s: {kb_per_s:.0f} kB/s{share}."
        )
    gaps = [item for item in items if isinstance(item, Gap)]
    if gaps or (health and health.overruns + health.short_writes):
        causes = ", ".join(dict.fromkeys(gap.cause for gap in gaps)) or "the link stalled"
        said.append(f"Data was lost ({causes}): try a lower --rate or a shorter cable.")
        return Check("link", "problem", " ".join(said + notices))
    if blocks and (got_s := blocks[-1].stream.time_s(blocks[-1].end)) < seconds:
        said.append(f"Only {got_s:.1f} s of the {seconds:g} s came in time.")
        return Check("link", "problem", " ".join(said + notices))
    said.append(f"Nothing was lost in {seconds:g} s.")
    return Check("link", "warning" if notices else "ok", " ".join(said + notices))


def _bursts(items: list[Item], seconds: float) -> Check:
    bursts, health = _blocks(items, "burst"), _last_health(items)
    if not bursts:
        return Check("bursts", "ok", "None came, so the trigger and its converter are untested.")
    steady = _blocks(items, "continuous") or _blocks(items, "trend")
    span_s = steady[-1].stream.time_s(steady[-1].end) if steady else seconds
    dead_share = health.burst_dead_s / span_s if health else 0.0
    text = f"{len(bursts)} came, and left the trigger dead for {dead_share:.0%} of the time."
    if any(np.ptp(burst.samples) == 0 for burst in bursts):
        return Check("bursts", "problem", f"{text} One is flat: check the converter's clock.")
    if dead_share > _MOST_DEAD_SHARE:
        return Check("bursts", "warning", f"{text} Raise threshold in the site file.")
    return Check("bursts", "ok", text)


def _steadiest(items: list[Item]) -> Block | None:
    """The unbroken fifth of a second that is most like the others, and so holds no event."""
    stretches: list[Block] = []
    held: list[Block] = []
    for block in _blocks(items, "continuous"):
        follows = held and block.stream is held[-1].stream and block.first == held[-1].end
        held = [*held, block] if follows else [block]
        if block.end - held[0].first >= _STRETCH_S * block.stream.rate_hz:
            stretches.append(replace(held[0], samples=np.hstack([b.samples for b in held])))
            held = []
    stretches = [stretch for stretch in stretches if stretch.stream is stretches[0].stream]
    if not stretches:
        return None
    spans = np.array([np.ptp(stretch.samples.astype(float), axis=1) for stretch in stretches])
    return stretches[int(abs(spans - np.median(spans, axis=0)).sum(axis=1).argmin())]
