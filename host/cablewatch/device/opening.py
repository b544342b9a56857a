"""From what the user named, and the site file, to a device."""

from os.path import realpath

from cablewatch.core.errors import InputError
from cablewatch.core.site import Site, Source
from cablewatch.device.ports import AUTO, find_port
from cablewatch.device.source import PATIENCE_S, DeviceSource
from cablewatch_firmware.profiles import DEFAULT_BAUD


def open_device(
    name: str, site: Site | None = None, baud: int | None = None, rate_hz: float | None = None
) -> DeviceSource:
    """`name` is a port, `auto` or a source's name. `baud` and `rate_hz` override the site file.

    A site file's only source describes the device wherever it is plugged in.
    """
    listed = site.source if site else ()
    stated = next((source for source in listed if name in (source.port, source.name)), None)
    port = stated.port if stated else name
    stated = stated or (listed[0] if len(listed) == 1 else None)
    if port == AUTO:
        hints = stated or Source(port)
        port = find_port(baud or hints.baud or DEFAULT_BAUD, hints.patience_s or PATIENCE_S)
    stated = stated or _source_at(port, listed)
    return DeviceSource(
        port,
        baud=baud or stated.baud or DEFAULT_BAUD,
        rate_hz=rate_hz or stated.rate_hz,
        patience_s=stated.patience_s or PATIENCE_S,
        pre_trigger=stated.pre_trigger,
        threshold=stated.threshold,
        channels=stated.channel,
    )


def _source_at(port: str, listed: tuple[Source, ...]) -> Source:
    for source in listed:
        if realpath(source.port) == realpath(port):
            return source
    if any(source.channel for source in listed):
        ports = ", ".join(source.port for source in listed)
        raise InputError(f"the site file calibrates {ports}, and {port} is none of these")
    return Source(port)
