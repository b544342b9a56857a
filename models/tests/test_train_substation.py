"""From a user's table to findings, as the commands do it."""

import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import cablewatch
from cablewatch_training.cli import main
from cablewatch_training.substation import rows, studies

WITHOUT_TRAINING = (
    "import sys; sys.modules.update(tensorflow=None, keras=None, sklearn=None);"
    "from cablewatch.cli.main import main; main()"
)


def write_rows(path, seed, count):
    """Saved as a German spreadsheet would, with a gap in every seventh row."""
    random = np.random.default_rng(seed)
    states = random.choice(["Gut", "Überhitzt", "Lüfter defekt"], count, p=[0.6, 0.2, 0.2])
    lines = ["Trafo 7", "", "Öl (°C);Last (A);Lüfter;Befund"]
    for k, state in enumerate(states):
        load_a = random.uniform(100, 400)
        oil_c = 30 + load_a / 10 + random.normal(0, 2) + 40 * (state == "Überhitzt")
        fan = "steht" if state == "Lüfter defekt" else random.choice(["langsam", "schnell"])
        lines.append(f"{oil_c:.1f};{f'{load_a:.1f}' * (k % 7 > 0)};{fan};{state}".replace(".", ","))
    path.write_text("\n".join(lines), "utf-8-sig")
    return states


def test_a_users_table_becomes_a_model_that_runs_without_the_train_extra(tmp_path):
    write_rows(tmp_path / "rows.csv", 0, 90)
    out = tmp_path / "model"
    options = ["--data", tmp_path / "rows.csv", "--label", "befund", "--normal", "gut"]
    options += ["--smoke", "--export-rows", "--out", out, "--cache", tmp_path]
    result = CliRunner().invoke(main, ["substation", *map(str, options)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    card = json.loads((out / "card.json").read_text("utf-8"))
    winner = card["metrics"]["choice"]["winner"]
    assert f"The winner is {winner}" in result.output
    assert winner.split(",")[0] in card["network"]
    assert (out / "correlations.png").read_bytes().startswith(b"\x89PNG")
    made = cablewatch.read(out / "generated-smote.csv").table
    assert [channel.name for channel in made.channels] == ["Öl", "Last", "Lüfter", "Befund"]

    states = write_rows(tmp_path / "new.csv", 1, 40)
    (tmp_path / "site.toml").write_text("[models]\nsubstation = 'model'\n")
    command = [sys.executable, "-c", WITHOUT_TRAINING, "analyze", "new.csv", "--json"]
    printed = subprocess.check_output([*command, "--site", "site.toml"], cwd=tmp_path)
    found = [json.loads(line) for line in printed.splitlines()]
    assert np.mean([finding["label"] for finding in found] == states) > 0.85
    assert all(f["alarm"] == (f["label"] not in ("Gut", "undetermined")) for f in found)
    fans = [f["evidence"]["indicators"][0] for f in found if f["label"] == "Lüfter defekt"]
    assert {(fan["name"], fan["value"]) for fan in fans} == {("Lüfter", "steht")}
    assert not any("trained_on" in finding["evidence"] for finding in found)


def test_options_for_a_table_need_one():
    result = CliRunner().invoke(main, ["substation", "--label", "state"])
    assert (result.exit_code, "--label is for substation with --data" in result.output) == (2, True)


def test_the_trees_on_real_dissolved_gases(data_dir):
    data = rows.load(data_dir / "dissolved-gas" / "dataset_589.xlsx", print, label="act")
    assert len(data) == 582
    accuracies = studies.trees_and_forest(data, 0, smoke=True)
    assert accuracies["trees, no augmentation"] == pytest.approx(0.83, abs=0.03)
