"""The manual: its links lead somewhere, its commands are ours, and its examples run."""

import re
import shlex
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import click
import pytest

from cablewatch.core.site import load_site

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = ("cablewatch", "cablewatch-train", "host-monitor")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language=r"\w*"):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    return [text for name, text in found if re.fullmatch(language, name)]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@each_page
def test_commands_and_their_options_exist(page):
    lines = "".join(blocks(page, "sh|")).replace("\\\n", " ").splitlines()
    for line in (line for line in lines if line.split(" ")[0] in PROGRAMS):
        program, *words = shlex.split(re.split(r" [|>&] ", line)[0], comments=True)
        command = entry_points(group="console_scripts")[program].load()
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        command = getattr(command, "commands", {}).get("list", command)  # the default of `events`
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known | {"--help"}, line


@pytest.mark.parametrize("name", ["python.md", "ceemdan.md", "dtw.md"])
def test_the_first_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example, names = blocks(ROOT / "docs" / name, "python")[0], {}
    exec(example, names)
    stated = re.findall(r"^(\w+) = .*# (\([\d, ]+\))", example, re.M)
    assert stated or "assert" in example
    assert [(variable, str(names[variable].shape)) for variable, _ in stated] == stated


def test_a_newcomer_with_no_record_gets_a_report(tmp_path):
    lines = "".join(blocks(ROOT / "docs" / "getting-started.md", "sh")[1:3]).splitlines()
    for program, *words in map(shlex.split, lines):
        command = [Path(sys.executable).with_name(program), *words]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "sub-cycle incipient fault" in (tmp_path / "record.html").read_text("utf-8")


@each_page
def test_site_files_load(page, tmp_path):
    for text in blocks(page, "toml"):
        (path := tmp_path / "site.toml").write_text(text, "utf-8")
        assert load_site(path).version == 1
