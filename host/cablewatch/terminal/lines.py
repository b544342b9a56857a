"""Output for a pipe: one flushed line a report."""

import json

import click

from cablewatch.terminal.words import as_json, as_line


def print_plain(report: object) -> None:
    if line := as_line(report):
        click.echo(line[0])


def print_json(report: object, source: str) -> None:
    if fields := as_json(report, source):
        click.echo(json.dumps(fields))
