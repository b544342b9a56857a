"""What every diagnosis of mains waveforms asks of a stream."""

from cablewatch.core.signals import Stream


def waveform_obstacle(
    stream: Stream, lowest_hz: float, highest_hz: float, *, found: bool, missing: str
) -> str | None:
    """Why it cannot be diagnosed. `missing` says which channels it lacks, unless `found`."""
    if stream.kind != "continuous":
        return f"it needs a continuous waveform, and this is a {stream.kind}"
    if not found:
        return f"{missing} were found: name them with --channels or in a site file"
    if stream.rate_hz < lowest_hz:
        return f"the rate of {stream.rate_hz:g} S/s is too low: it needs {lowest_hz:g}"
    if stream.rate_hz > highest_hz:
        return f"the rate of {stream.rate_hz:g} S/s is above the limit of {highest_hz:.0f}"
    return None
