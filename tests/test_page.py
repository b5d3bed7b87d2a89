"""report.html in headless Chromium, which is offline and has every address answered by the test."""

import json
import os
import re
import shutil
from importlib.resources import files
from pathlib import Path

import fakes
import numpy as np
import pytest
from footage import ground, rows
from results import HOSTILE, Graded, detect, fly, listed

from tiretrack.boxes import Detections, as_boxes
from tiretrack.report.chips import chips
from tiretrack.report.outputs import render
from tiretrack.report.results import assemble
from tiretrack.scans import Footage, Look, Scan
from tiretrack.tires import Flight, Position, Survey, Tire, View

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright to drive a browser")
expect = playwright.expect

WEB = re.compile("^https?:")
DESKTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 360, "height": 720}, "is_mobile": True, "has_touch": True}
both_sizes = pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])


@pytest.fixture(scope="module")
def browser():
    installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with playwright.sync_playwright() as driver:
        if not (installed or Path(driver.chromium.executable_path).exists()):
            pytest.skip("needs a browser: install chromium, or run `playwright install chromium`")
        yield driver.chromium.launch(executable_path=installed)


@pytest.fixture
def visit(browser):
    """Opens a folder's report. Any request, console message or dialog that a test leaves fails it."""
    contexts, events = [], []

    def open_report(folder, device=DESKTOP, **options):
        contexts.append(browser.new_context(offline=True, **device, **options))
        contexts[-1].route(WEB, lambda route: route.fulfill(body=b"", content_type="image/png"))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url.startswith("file:") or events.append(request.url))
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, events.append)
        page.goto((folder / "report.html").as_uri())
        return page

    open_report.events = events
    yield open_report
    for context in contexts:
        context.close()
    assert events == []


@pytest.fixture(autouse=True)
def detector():
    with pytest.MonkeyPatch.context() as patch:
        fakes.install(Graded(), patch.setattr)
        yield patch


@pytest.fixture
def out(cli):
    return detect(cli, fly())


def names(page):
    return [name.strip() for name in page.locator("article:not([hidden]) .name").all_text_contents()]


def statuses(page):
    return page.locator("article").evaluate_all("cards => cards.map(card => card.dataset.status)")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save(page):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(name := download.value.suggested_filename)
    return name


@both_sizes
def test_review_save_apply_and_train(cli, visit, out, device, detector):
    page = visit(out, device)
    assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]
    if device is PHONE:
        for card, status in enumerate(("collected", "rejected", "rejected")):
            page.locator("article").nth(card).locator(f"[value={status}]").tap()
        page.tap("#undo")
        page.tap("#to-candidates")
        page.locator("article:not([hidden]) [value=confirmed]").tap()
    else:
        press(page, "c", "n", "n", "z")
        page.click("#show [value=Candidates]")
        press(page, "y")
    page.reload()
    assert statuses(page) == ["collected", "rejected", "unreviewed", "confirmed"]
    expect(page.locator("#unsaved b")).to_have_text("3")

    name = save(page)
    command = page.locator("#saved code").inner_text().split()
    assert command == ["tiretrack", "report", "--review", name]
    assert cli(*command[1:], out).code == 0
    assert listed(out) == {1: "collected", 3: "unreviewed", 4: "confirmed"}
    page.reload()
    expect(page.locator("#pending")).to_be_hidden()
    assert names(visit(out, device)) == ["Tire 1", "Tire 3", "Tire 4"]

    detector.undo()
    trained = cli("train", out, "--steps", 2, "--out", "mine.safetensors")
    assert trained.code == 0, trained.err
    assert "mine" in cli("detect", "video.mp4", "--model", "mine.safetensors", "--no-video").err
    assert Path("tires.csv").is_file()


def test_a_slip_that_is_undone_does_not_overrule_a_colleague(cli, visit, out):
    mine, theirs = visit(out), visit(out)
    press(theirs, "c")
    assert cli("report", out, "--review", save(theirs)).code == 0
    press(mine, "n", "z", "ArrowRight", "y")
    assert cli("report", out, "--review", save(mine)).code == 0
    assert listed(out) == {1: "collected", 2: "confirmed", 3: "unreviewed"}


def test_a_saved_decision_can_be_taken_back(cli, visit, out):
    page = visit(out)
    press(page, "n")
    cli("report", out, "--review", save(page))
    assert 1 not in listed(out)
    press(page, "z")
    cli("report", out, "--review", save(page))
    assert listed(out)[1] == "unreviewed"


def test_unsaved_decisions_outlast_more_videos_and_can_be_discarded(cli, visit, out):
    page = visit(out)
    press(page, "ArrowRight", "n")
    detect(cli, fly("a.mp4", tires=[(180, 90)], gps=False, seed=1), "video.mp4")
    page.reload()
    assert names(page) == ["Tire 1", "Tire 3", "Tire 4"]
    page.click("#discard")
    assert len(names(page)) == 4
    page.click("#undo")
    assert statuses(page)[1] == "rejected"


def test_cards_sort_and_filter(visit, out):
    page, table = visit(out), rows(out / "tires.csv")
    first = page.locator("article").first
    expect(first).to_contain_text(f"{float(table[0]['latitude']):.6f}, {float(table[0]['longitude']):.6f}")
    expect(first.locator(".source")).to_contain_text("video.mp4 · 0:0")
    assert f"destination={float(table[0]['latitude']):.7f}," in first.locator("a").first.get_attribute("href")
    assert first.locator("img").evaluate("image => image.naturalWidth") == 320
    rising = [f"Tire {row['tire_id']}" for row in sorted(table, key=lambda row: float(row["score"]))]
    page.select_option("#sort", "scoreUp")
    assert names(page) == rising
    page.fill("#min-score", "0.8")
    assert names(page) == rising[1:]
    page.fill("#min-score", "1")
    expect(page.locator("#none-shown")).to_be_visible()
    page.fill("#min-score", "0")
    page.select_option("#sort", "route")
    page.click("#show [value=All]")
    assert names(page)[0] == "Tire 1" and len(names(page)) == 4


def test_the_map_and_the_cards_are_linked(visit, out):
    page = visit(out)
    expect(page.locator("#area")).to_contain_text("m²")
    assert page.locator(".leaflet-image-layer").evaluate("heat => heat.naturalWidth") > 100
    label = page.locator(".leaflet-tooltip", has_text="3").bounding_box()
    page.mouse.click(label["x"] - 10, label["y"] + label["height"] / 2)
    expect(page.locator(".current .name")).to_have_text("Tire 3")
    page.locator("article .on-map").first.click()
    label, frame = (page.locator(part).first.bounding_box() for part in (".leaflet-tooltip", "#map"))
    assert label["x"] == pytest.approx(frame["x"] + frame["width"] / 2, abs=15)


def test_map_tiles_are_asked_for_only_when_the_reader_chooses(visit, out):
    page = visit(out)
    assert visit.events == []
    with page.expect_request(WEB) as asked:
        page.select_option("#background", "World_Imagery")
    assert "/World_Imagery/" in asked.value.url and not asked.value.headers.get("referer")
    page.reload()
    visit.events.clear()
    expect(page.locator("#background")).to_have_value("")


def test_the_field_sheet_leaves_out_controls_and_rejected_tires(visit, out):
    page = visit(out)
    press(page, "n")
    page.emulate_media(media="print")
    expect(page.locator("article:visible .sheet:visible")).to_have_count(2)
    expect(page.locator("button:visible")).to_have_count(0)
    expect(page.locator("#map")).to_be_visible()


def test_portuguese_follows_the_browser(visit, out):
    page = visit(out, PHONE, locale="pt-BR")
    assert (page.title(), names(page)[0]) == ("Levantamento de pneus", "Pneu 1")
    expect(page.locator("article").first).to_contain_text(re.compile(r"Confiança 0,\d\d.*-22\.\d{6}", re.S))
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    assert all(page.locator("[data-t]").all_text_contents())
    page.select_option("#language", "en")
    expect(page.locator("article").first).to_contain_text("Score 0.")


def test_both_languages_have_every_word():
    words = json.loads(files("tiretrack.report").joinpath("assets/words.json").read_bytes())
    assert words["en"].keys() == words["pt"].keys()


def test_without_telemetry_there_is_no_map_and_the_rest_works(cli, visit):
    out = detect(cli, fly(gps=False))
    page = visit(out)
    expect(page.locator("#no-map")).to_be_visible()
    expect(page.locator("#map, .links")).to_have_count(0)
    press(page, "n")
    cli("report", out, "--review", save(page))
    assert list(listed(out)) == [2, 3]


def test_no_tires_is_said_plainly_with_what_was_not_searched(cli, visit):
    Path("broken.mp4").write_text("text")
    page = visit(detect(cli, fly(tires=()), "broken.mp4", "--altitude", 100, code=1))
    expect(page.locator("#none")).to_be_visible()
    expect(page.locator("#none")).to_contain_text("No tires were found.")
    expect(page.locator("#failed")).to_contain_text("broken.mp4")
    expect(page.locator("#unsurveyed")).to_contain_text("video.mp4")
    press(page, "y", "z", "ArrowDown")


def test_the_list_shows_where_scripts_do_not_run(visit, out):
    assert names(visit(out, PHONE, java_script_enabled=False)) == ["Tire 1", "Tire 2", "Tire 3"]


def test_a_browser_that_keeps_nothing_can_still_save(visit, out):
    page = visit(out)
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new Error(); } })")
    page.reload()
    expect(page.locator("#no-storage")).to_be_visible()
    press(page, "y")
    assert [item["status"] for item in json.loads(Path(save(page)).read_text())["decisions"]] == ["confirmed"]


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids such file names")
def test_a_hostile_file_name_stays_text(cli, visit):
    broken = Path(f"broken {HOSTILE}")
    broken.write_text("text")
    out = detect(cli, fly(f"<b><{HOSTILE}"), broken, code=1)
    page = visit(out)
    expect(page.locator(".source").first).to_contain_text(f"<b><{HOSTILE}")
    expect(page.locator("#failed")).to_contain_text(broken.name)
    expect(page.locator("img[src=x]")).to_have_count(0)
    press(page, "n")
    cli("report", out, "--review", save(page))
    assert list(listed(out)) == [2, 3]


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    """2,000 tires and 600 candidates, whose pictures are noisier than any real ground."""
    rng, out, box = np.random.default_rng(0), tmp_path_factory.mktemp("city"), (80, 80, 120, 120)
    noisy = np.clip(ground(400, ()) + rng.normal(0, 40, (180, 400, 3)), 0, 255).astype(np.uint8)
    found = Detections(as_boxes(box), np.ones(1, np.float32), np.zeros(1, np.int64))
    chip = chips(noisy, found, 0.5)
    assert len(chip[0]) > 15_000
    name = "cards/2026-03-02/DCIM/100MEDIA/DJI_20260302101500_0001_D.MP4"
    spots = (rng.normal((-22.9, -43.2), 0.004, (40, 2))[rng.integers(40, size=2600)]).tolist()
    tires = []
    for frame, (spot, score) in enumerate(zip(spots, [0.9] * 2000 + [0.4] * 600, strict=True)):
        view = View(name, frame, frame / 30, 0, box, score)
        tires.append(Tire("tire", score, (view,), view, Position(*rng.normal(spot, 0.0005).tolist(), 3)))
    footage = Footage(name, Path(name), "video", "0" * 32, 400, 180, 2600, 30)
    scan = Scan(footage, [Look(frame, frame / 30, found, {}, chip) for frame in range(2600)], None)
    survey = Survey(tuple(tires), {name: Flight((), (), ())})
    results = assemble([scan], survey, out=out, state=out, series="", model="m", threshold=0.5, failures={})
    (out / "report.html").write_bytes(render(results)["report.html"])
    return out


def test_two_thousand_tires_stay_under_30_mb(city):
    assert (city / "report.html").stat().st_size < 30 * 10**6


@both_sizes
def test_two_thousand_tires_lay_out_only_the_cards_in_view(visit, city, device):
    page = visit(city, device)
    expect(page.locator("#count")).to_have_text("2000")
    last = page.locator("article").nth(1999)
    last.locator("[value=confirmed]").click()
    expect(page.locator("#reviewed b")).to_have_text("1 / 2000")
    drawn = "images => images.filter(image => image.checkVisibility({ contentVisibilityAuto: true })).length"
    assert 0 < page.locator("article img").evaluate_all(drawn) < 100
