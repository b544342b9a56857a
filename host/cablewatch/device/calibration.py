"""Folds the site file's burdens and corrections into the scales that a device states."""

from msgspec.structs import replace

from cablewatch.core.errors import InputError
from cablewatch.core.site import ChannelSettings
from cablewatch.device.replies import ChannelFacts, Converter, Description


def calibrated(description: Description, channels: tuple[ChannelSettings, ...]) -> Description:
    names = [
        facts.name
        for converter in (description.sampler, description.burst)
        for facts in (converter.channels if converter else ())
    ]
    by_name: dict[str, ChannelSettings] = {}
    for settings in channels:
        name = _name_meant(settings.name, names)
        if by_name.setdefault(name, settings) is not settings:
            raise InputError(f"site file: channel {name!r} is listed twice for one source")

    def apply(converter: Converter | None) -> Converter | None:
        return converter and replace(
            converter, channels=tuple(_apply(c, by_name.get(c.name)) for c in converter.channels)
        )

    return replace(description, sampler=apply(description.sampler), burst=apply(description.burst))


def _name_meant(written: str, names: list[str]) -> str:
    if written in names:
        return written
    alike = [name for name in names if name.casefold() == written.strip().casefold()]
    if len(alike) != 1:
        raise InputError(
            f"site file: the device has no channel {written!r}; its channels are "
            + ", ".join(map(repr, names))
        )
    return alike[0]


def _apply(facts: ChannelFacts, settings: ChannelSettings | None) -> ChannelFacts:
    if settings is None:
        return facts
    if facts.unit != "V" and (settings.burden_ohm or settings.offset_v):
        raise InputError(
            f"site file: burden_ohm and offset_v are for an input in volts, and the device gives "
            f"{facts.name!r} in {facts.unit or 'counts'}"
        )
    factor = settings.gain / (settings.burden_ohm or 1)
    return replace(
        facts,
        unit="A" if settings.burden_ohm else facts.unit,
        quantity="current" if settings.burden_ohm and facts.quantity != "other" else facts.quantity,
        scale=facts.scale * factor,
        offset=(facts.offset - settings.offset_v) * factor,
    )
