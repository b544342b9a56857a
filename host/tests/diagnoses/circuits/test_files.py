"""Surveys as people save them, through `analyze` and `cablewatch circuits`."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

import cablewatch
from cablewatch.cli.circuits import circuits

SECONDS = np.arange(300)
START = datetime(2025, 3, 14, 23, 58)


def stamps(pattern, seconds=SECONDS):
    return [f"{START + timedelta(seconds=float(s)):{pattern}}" for s in seconds]


def stable_groups(path):
    (finding,) = cablewatch.analyze(path)
    assert (finding.diagnosis, finding.label) == ("circuits", "stable"), finding.summary
    assert finding.evidence["used"] == "phasors"
    return finding.evidence["groups"]


def command(*arguments):
    return CliRunner().invoke(circuits, list(map(str, arguments)), catch_exceptions=False)


def answer(*arguments):
    result = command(*arguments, "--json")
    assert result.exit_code == 0, result.output
    (finding,) = (o for o in map(json.loads, result.stdout.splitlines()) if o["type"] == "finding")
    return finding


@pytest.mark.parametrize(
    "times",
    [
        {"time_s": SECONDS},
        {"t": SECONDS + 0.5},
        {"timestamp": SECONDS + 1.74e9},
        {"Time": stamps("%Y-%m-%dT%H:%M:%S")},
        {"Date": stamps("%d/%m/%Y"), "Time": stamps("%H:%M:%S")},
        {"Time": stamps("%H:%M:%S")},
        {"time_s": (SECONDS + np.random.default_rng(0).uniform(0, 0.3, 300)).round(3)},
        {"time_s": np.random.default_rng(0).uniform(0.5, 2, 300).cumsum().round(2)},
        {"time_s": SECONDS + 47.3 * (SECONDS > 100) + 600 * (SECONDS > 200)},
        {"time_s": SECONDS * 60},
        {"sample": SECONDS},
        {"": SECONDS},
        {},
    ],
)
def test_any_time_column_or_none_gives_one_finding(clamp, save, times):
    survey = clamp()
    assert survey.is_right(stable_groups(save(times | survey.columns())))


@pytest.mark.parametrize(
    ("size", "angle"),
    [
        ("{}", "{}_DEG"),
        ("{}", "{} angle"),
        ("{}", "{}_phase"),
        ("{} (A)", "{} (deg)"),
        ("{} [A]", "{}_deg"),
        ("{} (a)", "{}_deg"),
        ("{}_rms", "{}_deg"),
        ("{} RMS (A)", "{} Angle (°)"),
        ("{}_A", "{}_deg"),
        ("{}", "{}_rad"),
    ],
)
def test_angles_are_found_however_they_are_headed(clamp, save, size, angle):
    survey, columns = clamp(), {"time": SECONDS}
    for name, row in zip(survey.names, survey.phasors, strict=True):
        columns[size.format(name)] = abs(row)
        columns[angle.format(name)] = np.angle(row) if "rad" in angle else np.angle(row, True) % 360
    found = stable_groups(save(columns, separator=";", above="Tunnel 4, link box 7\n\n"))
    assert survey.is_right(
        [[name.replace("_", " ").split()[0] for name in group] for group in found]
    )


@pytest.mark.parametrize(
    "pattern", ["{k}", "CH{k}", "I{k}", "ch{k:02}", "{uvw}{third}", "Ia{k}", "Bay {third} {uvw}"]
)
def test_names_say_nothing_about_the_groups(clamp, save, pattern):
    survey = clamp()
    renamed = {
        name: pattern.format(k=k + 1, uvw="UVW"[k % 3], third=k // 3 + 1)
        for k, name in enumerate(survey.names)
    }
    survey.names = list(renamed.values())
    found = stable_groups(save({"time": SECONDS} | survey.columns()))
    survey.circuits = [[renamed[name] for name in group] for group in survey.circuits]
    assert survey.is_right(
        [[name.removeprefix("CH" * (pattern == "{k}")) for name in g] for g in found]
    )


def test_other_columns_and_empty_cells_do_no_harm(clamp, save):
    survey = clamp()
    columns = {"time": SECONDS, "Temperature": 20 + SECONDS / 99, "Uref (V)": 63e3 + SECONDS}
    columns |= survey.columns()
    columns["CT3"][[5, 77, 200]] = columns["CT9_deg"][100:140] = np.nan
    assert survey.is_right(stable_groups(save(columns)))


def test_a_channel_that_drops_out_is_named(clamp, save):
    columns = {"time": SECONDS} | clamp().columns()
    columns["CT3"][60:] = columns["CT3_deg"][60:] = np.nan
    (finding,) = cablewatch.analyze(save(columns))
    assert (finding.label, finding.evidence["set_aside"]) == (
        "uncertain",
        {"CT3": "too_few_values"},
    )
    assert finding.evidence["duration_s"] == 300


@pytest.mark.parametrize(
    "names", ["Ia Ib Ic In Va Vb Vc", "F1_Ia F1_Ib F1_Ic F2_Ia F2_Ib F2_Ic Va Vb Vc"]
)
def test_a_feeder_is_not_a_survey(clamp, save, names):
    path = save({"time": SECONDS} | dict(zip(names.split(), abs(clamp().phasors), strict=False)))
    (finding,) = cablewatch.analyze(path, only="circuits")
    assert finding.label == "undetermined"


def test_too_many_channels_are_refused(clamp, save):
    (finding,) = cablewatch.analyze(
        save({"time": SECONDS} | clamp(circuits=22).columns(None)), only="circuits"
    )
    assert "at most 64" in finding.evidence["reason"]


def boards(survey):
    """Three instruments, each with an oscillator of its own and one input on a shared reference."""
    for number in range(3):
        turned = 360 * np.random.default_rng(number).random(300)
        columns = {f"ref{number}": np.full(300, 10.0), f"ref{number}_deg": turned}
        for name, values in list(survey.columns().items())[16 * number : 16 * number + 16]:
            columns[name] = (values + turned) % 360 if name.endswith("_deg") else values
        yield columns


def test_one_file_may_hold_several_instruments_with_their_references(clamp, save):
    survey, columns = clamp(circuits=8), {"time": SECONDS}
    for board in boards(survey):
        columns |= board
    assert survey.is_right(stable_groups(save(columns)))


def test_several_files_are_lined_up_by_their_clocks(clamp, save):
    survey, paths = clamp(circuits=8), []
    for number, board in enumerate(boards(survey)):
        columns = {"time": stamps("%Y-%m-%d %H:%M:%S")} | board
        late = {name: values[20 * number :] for name, values in columns.items()}
        paths.append(save(late, f"{number}.csv"))
    finding = answer(*paths)
    assert (finding["label"], finding["evidence"]["duration_s"]) == ("stable", 260)
    assert finding["time"].startswith("2025-03-14T23:58:40")
    assert survey.is_right(finding["evidence"]["groups"])


def test_files_that_cannot_be_joined_say_why(clamp, save):
    columns = clamp().columns()
    first = save({"time": SECONDS + 1.7e9} | columns, "a.csv")
    for times, options, message in [
        (SECONDS + 1.8e9, [], "not recorded at the same time"),
        (SECONDS, [], "only some of the files have clock times"),
        (SECONDS + 1.7e9, ["--reference", "CT99"], "a has no channel named 'CT99'"),
    ]:
        result = command(first, save({"time": times} | columns, "b.csv"), *options)
        assert result.exit_code == 1
        assert message in result.output


def test_the_figure_names_every_channel_and_replaces_no_file(clamp, save, tmp_path):
    survey = clamp()
    survey.add("$x^{$ <b>", np.zeros(300))
    path, figure = save({"time": SECONDS} | survey.columns()), tmp_path / "groups.svg"
    assert "4 circuits" in command(path, "--figure", figure).stdout
    drawn = figure.read_text(encoding="utf-8")
    assert all(drawn.count(f">{name}<") == 3 for name in [*survey.names[:12], "$x^{$ &lt;b&gt;"])
    assert "already exists" in command(path, "--figure", figure).output
    assert figure.read_text(encoding="utf-8") == drawn


def test_the_papers_method_groups_uncoupled_circuits_and_never_says_stable(clamp, save):
    survey, other = (clamp(seed, circuits=1, load_a=(800, 900)) for seed in range(2))
    survey.circuits.append(["X", "Y", "Z"])
    for name, row in zip("XYZ", other.phasors, strict=True):
        survey.add(name, row)
    finding = answer(save({"time": SECONDS} | survey.columns(None)), "--paper", "--shift")
    evidence = finding["evidence"]
    assert survey.is_right(evidence["groups"])
    assert (finding["label"], evidence["stability_rule_met_s"]) == ("uncertain", 180)
    a, b, _ = (evidence["channels"].index(name) for name in survey.circuits[0])
    assert evidence["zones"][a][b] == "same"
    assert max(evidence["reconstruction_error"]) < 0.25
    assert evidence["shift"]["biased_mmd2"] > evidence["shift"]["unbiased_mmd2"] > 0
