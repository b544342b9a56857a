"""Analysis of a source that can wait: one thread, and no window is ever skipped."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from cablewatch import formats
from cablewatch.core.findings import Finding, Window
from cablewatch.core.recording import Recording
from cablewatch.core.signals import Item, Notice
from cablewatch.core.site import Site, load_site
from cablewatch.pipeline.analysis import Analysis


def run_offline(items: Iterable[Item], analysis: Analysis) -> Iterator[Item | Finding]:
    """The items, each followed by the findings that it completed."""
    for item in items:
        yield item
        yield from _diagnosed(analysis.take(item), analysis)
    yield from _diagnosed(analysis.drain(), analysis)
    yield from analysis.conclude()


def _diagnosed(found: list[Window | Notice], analysis: Analysis) -> Iterator[Notice | Finding]:
    for entry in found:
        if isinstance(entry, Notice):
            yield entry
        elif finding := analysis.diagnose(entry):
            yield finding


def analyze(
    source: str | Path | Recording,
    *,
    site: Site | str | Path | None = None,
    only: str | Sequence[str] = (),
    rate_hz: float | None = None,
    channels: Sequence[str] | None = None,
    encoding: str | None = None,
) -> list[Finding]:
    """The findings in a file or a recording, in order of time.

    `site` is a site file and `only` names the diagnoses to run. The rest is as for `read`.
    """
    if isinstance(source, Recording):
        name, items = source.source, formats.items(source)
    else:
        name = str(source)
        items = formats.stream(source, rate_hz=rate_hz, channels=channels, encoding=encoding)
    settings = load_site(site) if isinstance(site, str | Path) else site
    analysis = Analysis(name, settings, [only] if isinstance(only, str) else only)
    findings = (entry for entry in run_offline(items, analysis) if isinstance(entry, Finding))
    return sorted(findings, key=lambda finding: finding.order)
