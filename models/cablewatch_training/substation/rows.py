"""The labelled rows to learn from: a user's table, or the simulator's."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Table
from cablewatch.core.signals import Channel, Floats
from cablewatch.core.text import harmless
from cablewatch.diagnoses.substation.columns import name_key, word_key
from cablewatch.diagnoses.substation.verdict import listed
from cablewatch.formats.memory import collect
from cablewatch.formats.parts import Options
from cablewatch.formats.sources import parts
from cablewatch.formats.table.roles import names_index
from cablewatch.simulation.box.plant import STATES, labelled_rows

type Labels = NDArray[np.intp]
type Say = Callable[[str], None]
LEAST_ROWS = 3
"""Of a state: one to score, one to choose by and one to learn from."""
MOST_ROWS, MOST_STATES, MOST_INDICATORS, MOST_CATEGORIES = 2000, 32, 128, 32
_LABEL_NAMES = ("label", "state", "class", "fault", "faulttype", "diagnosis", "condition", "target")
_HEALTHY = ("normal", "healthy", "ok", "good", "none", "no fault", "normal operation")
_STRETCHES = 5


@dataclass(frozen=True, slots=True, eq=False)
class Labelled:
    channels: tuple[Channel, ...]
    rows: Floats
    """Shaped (rows, channels)."""
    labels: Labels
    groups: NDArray[np.str_]
    """Rows that must stay on one side of every split."""
    states: tuple[str, ...]
    healthy: int | None
    label_name: str = "state"

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, which: NDArray[Any]) -> Labelled:
        return replace(
            self, rows=self.rows[which], labels=self.labels[which], groups=self.groups[which]
        )

    def named(self, labels: Labels | None = None) -> list[str]:
        return [self.states[label] for label in (self.labels if labels is None else labels)]

    def as_table(self, rows: Floats, labels: Labels) -> Table:
        channels = (*self.channels, Channel(self.label_name, categories=self.states))
        return Table(channels, np.vstack([rows.T, labels]), np.full(len(labels), np.nan))


def simulated(seed: int, copies: int = 1) -> Labelled:
    table, names = labelled_rows(seed, copies=copies)
    labels = np.array([list(STATES).index(name) for name in names])
    groups = np.arange(len(labels)).astype(str)
    return Labelled(table.channels, table.values.T, labels, groups, tuple(STATES), 0)


def load(
    path: Path,
    say: Say,
    label: str | None = None,
    normal: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
) -> Labelled:
    say = partial(_safely, say)
    recording = collect(str(path), parts(path, Options(indicators=True)))
    if (table := recording.table) is None:
        raise InputError(f"{path} is not a table of indicators: give a CSV file or a workbook")
    for note in recording.notes:
        say(note)
    try:
        return _labelled(table, say, label, normal, group, ignore)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _safely(say: Say, text: str) -> None:
    say(harmless(text))


def _labelled(
    table: Table,
    say: Say,
    label: str | None,
    normal: str | None,
    group: str | None,
    ignore: Sequence[str],
) -> Labelled:
    place = _place(table, label) if label else _guess_label(table)
    label_name = table.channels[place].name
    states, codes = _words(table.channels[place], table.values[place])
    if not 2 <= len(states) <= MOST_STATES:
        raise InputError(f"{label_name} holds {len(states)} states; it needs 2 to {MOST_STATES}")
    others = {place, *(_place(table, name) for name in (*ignore, *filter(None, [group])))}
    known = ~np.isnan(codes)
    if not known.all():
        say(f"left out {(~known).sum()} rows that have no {label_name}")
    channels, rows = _indicators(table, others, known, say)
    labels = codes[known].astype(np.intp)
    groups = np.arange(len(labels)).astype(str)
    if group:
        given = table.values[_place(table, group), known]
        groups = np.where(np.isnan(given), groups, np.char.add("g", given.astype(str)))
    elif np.isfinite(table.times_s[known]).all():
        groups = _episodes(labels, table.times_s[known], groups, say)
    data = Labelled(
        channels, rows, labels, groups, states, _healthy(states, normal, say), label_name
    )
    return _checked(_thinned(_without_repeats(data, say), say))


def _place(table: Table, name: str) -> int:
    for place, channel in enumerate(table.channels):
        if name_key(name) in (name_key(channel.name), name_key(channel.name + channel.unit)):
            return place
    names = listed([channel.name for channel in table.channels], 40)
    raise InputError(f"there is no column {name!r}; the columns are {names}")


def _guess_label(table: Table) -> int:
    found = [
        k for k, channel in enumerate(table.channels) if name_key(channel.name) in _LABEL_NAMES
    ]
    if len(found) != 1:
        names = listed([channel.name for channel in table.channels], 40)
        raise InputError(f"say with --label which column holds the state; the columns are {names}")
    return found[0]


def _words(channel: Channel, values: Floats) -> tuple[tuple[str, ...], Floats]:
    """The column as categories, sorted, each in its commonest spelling."""
    known = ~np.isnan(values)
    numbers, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    words = [channel.categories[int(n)] if channel.categories else f"{n:.12g}" for n in numbers]
    spellings = {word_key(words[k]): words[k] for k in np.argsort(counts, kind="stable")}
    order = {key: place for place, key in enumerate(sorted(spellings))}
    codes = np.full(len(values), np.nan)
    codes[known] = np.array([order[word_key(word)] for word in words])[places]
    return tuple(spellings[key] for key in order), codes


def _indicators(
    table: Table, others: set[int], known: NDArray[np.bool_], say: Say
) -> tuple[tuple[Channel, ...], Floats]:
    kept: dict[str, tuple[Channel, Floats]] = {}
    for place, (channel, values) in enumerate(
        zip(table.channels, table.values[:, known], strict=True)
    ):
        if place in others:
            continue
        if channel.categories:
            categories, values = _words(channel, values)
            channel = replace(channel, categories=categories)
        if reason := _useless(channel, values[~np.isnan(values)]):
            say(f"left out {channel.name}, which {reason}")
        elif kept.setdefault(name_key(channel.name), (channel, values))[1] is not values:
            raise InputError(f"two columns are named {channel.name}: give each its own name")
    if not 1 <= len(kept) <= MOST_INDICATORS:
        raise InputError(f"it has {len(kept)} usable indicators; it needs 1 to {MOST_INDICATORS}")
    channels, columns = zip(*kept.values(), strict=True)
    return channels, np.stack(columns, axis=1)


def _useless(channel: Channel, values: Floats) -> str | None:
    """A serial number gives the state away in a table that is sorted by state."""
    distinct = len(np.unique(values))
    if distinct < 2:
        return "never changes" if distinct else "is empty"
    if channel.categories:
        crowded = distinct > MOST_CATEGORIES or distinct > max(len(values) / 2, 4)
        return f"holds {distinct} different words, like a name or a remark" if crowded else None
    serial = distinct == len(values) > 8 and not (values % 1).any()
    counts = serial and (np.mean(np.abs(np.diff(values)) == 1) > 0.8 or names_index(channel.name))
    return "only numbers the rows" if counts else None


def _episodes(
    labels: Labels, times_s: Floats, apart: NDArray[np.str_], say: Say
) -> NDArray[np.str_]:
    """Neighbouring rows of a log are near copies, so each spell of one state is a group."""
    order = np.argsort(times_s, kind="stable")
    spells = np.empty(len(labels), np.intp)
    spells[order] = np.cumsum(np.diff(labels[order], prepend=-1) != 0)
    if len(labels) < 4 * spells.max():
        return apart
    say(f"the rows are a log of {spells.max()} spells, which the splits keep whole")
    for label in np.unique(labels):
        own = order[labels[order] == label]
        if len(set(spells[own])) < _STRETCHES:
            spells[own] = spells.max() + 1 + np.arange(len(own)) * _STRETCHES // len(own)
    if spells.max() > len(set(spells)):
        say(
            f"states with under {_STRETCHES} spells are cut into stretches, and will score too well"
        )
    return spells.astype(str)


def _healthy(states: tuple[str, ...], normal: str | None, say: Say) -> int | None:
    wanted = [word_key(normal)] if normal else _HEALTHY
    found = [place for place, state in enumerate(states) if word_key(state) in wanted]
    if normal and not found:
        raise InputError(f"no row is labelled {normal!r}; the states are {listed(states, 40)}")
    if not found:
        say("no state is taken as healthy, so each will raise an alarm; --normal names one")
    return found[0] if found else None


def _without_repeats(data: Labelled, say: Say) -> Labelled:
    """A copy on each side of a split would be scored on what it was taught."""
    plain = np.nan_to_num(data.rows, nan=np.inf)
    if np.prod([float(len(np.unique(column))) for column in plain.T]) < len(data) ** 2:
        return data  # with so few possible rows, different cases agree by chance
    _, first, alike = np.unique(plain, axis=0, return_index=True, return_inverse=True)
    if len(first) < len(data):
        at_odds = np.sum(data.labels != data.labels[first][alike.ravel()])
        say(f"left out {len(data) - len(first)} repeated rows, {at_odds} of them in another state")
    return data.take(np.sort(first))


def _thinned(data: Labelled, say: Say) -> Labelled:
    keep = np.ones(len(data), bool)
    for label, count in Counter(data.labels.tolist()).items():
        if count > MOST_ROWS:
            say(f"using {MOST_ROWS} of the {count} rows of {data.states[label]}, evenly spread")
            keep[data.labels == label] = np.diff(np.arange(count + 1) * MOST_ROWS // count) > 0
    return data.take(keep)


def _checked(data: Labelled) -> Labelled:
    for label, state in enumerate(data.states):
        if (count := len(set(data.groups[data.labels == label]))) < LEAST_ROWS:
            raise InputError(
                f"the state {state!r} has {count} separate rows or groups, and needs {LEAST_ROWS}: "
                "add some, correct its spelling, or merge it with another"
            )
    return data
