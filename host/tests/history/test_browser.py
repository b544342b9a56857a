"""The dashboard and the report in headless Chromium."""

import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect, sync_playwright

import cablewatch
from cablewatch.cli.analyze import analyze
from cablewatch.core.site import Site
from cablewatch.history import events
from cablewatch.monitor import meter
from cablewatch.monitor.board import Board, Watch
from cablewatch.pipeline.analysis import Analysis

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
PHASE_B_PIXELS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let k = 0; k < data.length; k += 4)
        count += data[k] > 160 && data[k + 1] < 70 && data[k + 2] > 140;
    return count;
}"""


@pytest.fixture(scope="module")
def browser(chromium):
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def page(browser):
    """A tablet's. Nothing may fail in it, or be asked of anywhere but this computer."""
    page = browser.new_page(viewport={"width": 820, "height": 1180})
    page.set_default_timeout(120_000)
    errors, page.asked = [], []
    page.on("pageerror", errors.append)
    page.on("console", lambda said: "Security" in said.text and errors.append(said.text))
    page.on("request", lambda request: page.asked.append(request.url))
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "file:")) for url in page.asked)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_overview_is_live_and_looks_stale_when_it_is(joint, joint_signal, serve, page):
    watch = Watch("north", "north", True, Analysis("north"), meter.Meter(Site()), list)
    watch.meter.take(replace(joint_signal, samples=joint_signal.samples[:, :4000]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(meter, "STALE_S", 3600)
        url, stop = serve(Board(joint.path, [watch]))
        page.goto(url)
        expect(page.locator(".source")).to_contain_text(re.compile(r"mains (49\.9|50\.0)\d Hz"))
        assert page.locator(".live canvas").first.evaluate(PHASE_B_PIXELS) > 500
        assert fits(page)
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.locator("#status")).to_have_text("No alarms")
        joint.say(summary="Something new.")
        expect(page.locator("#recent")).to_contain_text("Something new.")
    expect(page.locator("#status")).to_contain_text("No data from north")
    expect(page.locator(".live")).to_have_css("opacity", "0.4")
    expect(page.locator(".levels")).not_to_contain_text(re.compile(r"\d A"))
    stop()
    expect(page.get_by_role("alert")).to_contain_text("The monitor is not answering")
    expect(page.locator("main")).to_have_css("opacity", "0.4")


def test_an_event_can_be_found_zoomed_downloaded_and_corrected(joint, serve, page, tmp_path):
    url, _ = serve()
    page.goto(f"{url}/events")
    page.get_by_label("Label").select_option("multi_cycle")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".events tbody tr")).to_have_count(1)
    page.locator(".events tbody tr").click()
    expect(page.locator(".phasors")).to_have_count(3)
    expect(page.locator(".phasors").first).to_contain_text(re.compile(r"Vb6,\d\d0 V-120°"))
    expect(page.locator(".modes canvas")).to_have_count(7)
    assert fits(page)

    box, place = page.locator("canvas").first.bounding_box(), page.locator(".tools span").first
    expect(place).to_contain_text("-60 ms to 199.8 ms")
    for share, action in [(60 / 260, page.mouse.down), (100 / 260, page.mouse.up)]:
        page.mouse.move(box["x"] + 54 + share * (box["width"] - 64), box["y"] + 50)
        action()
    page.mouse.move(0, 0)
    ends_ms = [float(x) for x in re.findall(r"(-?[\d.]+) ms", place.text_content())]
    assert ends_ms == pytest.approx([0, 40], abs=1)

    with page.expect_download() as download:
        page.get_by_role("link", name="COMTRADE").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert cablewatch.read(tmp_path / "event-4.cff").waveforms[0].values.shape == (6, 1040)

    page.get_by_label("The right label").select_option("permanent")
    page.get_by_role("button", name="Set label").click()
    expect(page.locator(".lede")).to_contain_text("Corrected to permanent")
    assert events.event(joint.db, 4).lead.corrected
    page.goto(f"{url}/trends")
    expect(page.locator(".plot")).to_have_count(3)
    assert fits(page)


def test_a_report_on_a_folder_is_one_file_that_draws_itself(joint_signal, page, tmp_path):
    folder, report = tmp_path / "records", tmp_path / "report.html"
    folder.mkdir()
    for name, first in [("arc", 7000), ("quiet", 0)]:
        table = np.c_[np.arange(2000) / 4000, joint_signal.samples[:, first : first + 2000].T]
        header = "time,Ia,Ib,Ic,In,Va,Vb,Vc"
        np.savetxt(folder / f"{name}.csv", table, "%.6f", ",", header=header, comments="")
    (folder / "empty.csv").touch()
    arguments = [str(folder), "--report", str(report)]
    assert CliRunner().invoke(analyze, arguments).exit_code == 1
    assert "already exists" in CliRunner().invoke(analyze, arguments).stderr

    page.goto(report.as_uri())
    expect(page.locator(".tiles")).to_contain_text(
        re.compile(r"3recordings\s*1fault.*1could", re.S)
    )
    expect(page.locator("main")).to_contain_text(re.compile(r"is empty.*happened in.*quiet", re.S))
    expect(page.locator(".lede")).to_contain_text("sub-cycle incipient fault on phase B")
    assert page.locator("canvas").first.evaluate(PHASE_B_PIXELS) > 500
    assert page.asked == [report.as_uri()]
    assert fits(page)
