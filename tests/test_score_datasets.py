"""Whole dataset folders, from `extract` and `detect` through to the plots."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from datasets import write, write_cefet, write_mbg
from footage import rows
from scored import score_json, write_coco, write_preds

from tiretrack.labels import read_labels
from tiretrack.media.photo import read_photo, write_photo

TAKES = "DJI00777_5m_1aTomada", "DJI00804_05m_01aTomada", "DJI00806_5m_01aTomada"


@pytest.fixture(scope="module")
def cefet(tmp_path_factory):
    return write_cefet(tmp_path_factory.mktemp("cefet"), TAKES)


@pytest.fixture(scope="module")
def mbg(tmp_path_factory):
    return write_mbg(tmp_path_factory.mktemp("mbg"), ["11-regionF", "17-regionI"])


def detect(cli, *args):
    result = cli("detect", *args, "--no-video")
    assert result.code == 0, result.err


@pytest.mark.parametrize(
    "part", ["", "zframer-marcacoes/Teste", f"zframer-marcacoes/Teste/5m/{TAKES[1]}.txt"]
)
def test_cefet_labels_find_their_videos(cefet, part):
    for clip in read_labels(cefet / part).clips:
        assert clip.video == cefet / f"VideoDataSet/5m/{Path(clip.name).name}.mp4"
        assert (clip.frames, clip.size, len(clip.at(30).boxes)) == (range(61), (320, 180), 2)


@pytest.mark.parametrize(
    "part", ["", "flight-mbg-v2-11-regionF", "flight-mbg-v2-11-regionF/ann/video11_regionF.xml"]
)
def test_mbg_labels_find_their_videos(mbg, part):
    labels = read_labels(mbg / part)
    assert len(labels.classes) == 12
    assert labels.clips[0].video == mbg / "flight-mbg-v2-11-regionF/avi/video11_regionF.avi"


def test_mbg_frames_stand_in_for_a_missing_video(mbg, tmp_path):
    copy = shutil.copytree(mbg, tmp_path / "mbg", ignore=shutil.ignore_patterns("avi"))
    images = read_labels(copy).clips[1].images
    assert images == {n: copy / f"flight-mbg-v2-17-regionI/frames/frame_{n:04d}.png" for n in (0, 30, 60)}


def test_the_thesis_protocol_on_cefet(cli, fake_detector, cefet):
    videos = [cefet / f"VideoDataSet/5m/{take}.mp4" for take in TAKES[1:]]
    assert cli("extract", *videos, "--every", 30, "--every", 50, "--labels", cefet).code == 0
    detect(cli)
    whole, extracted = (score_json(cli, "preds.csv", labels) for labels in (cefet, "frames/gt.json"))
    assert (whole["AP50"], whole["images"], list(whole["videos"])) == (1, 8, list(TAKES[1:]))
    assert whole["left_out"] == [TAKES[0]]
    assert (extracted["AP"], extracted["objects"]) == (whole["AP"], whole["objects"])


def test_a_tire_model_on_mbg_and_its_exports(cli, fake_detector, mbg):
    detect(cli, mbg, "--every", 6, "--export", "coco", "--export", "mot")
    result, exported = (score_json(cli, name, mbg) for name in ("preds.csv", "preds.coco.json"))
    assert (result["images"], list(result["classes"]), result["objects"]["recall"]) == (22, ["tire"], 1)
    assert exported["AP50"] == result["AP50"] > 0.9
    first = next(row for row in rows("preds.csv") if row["tire_id"])
    mot = Path("mot/video11_regionF.txt").read_text().split(",")
    assert [float(cell) for cell in mot[:3]] == [1, int(first["tire_id"]), float(first["x1"]) + 1]


@pytest.mark.parametrize("flights", ["*F", "*"])
def test_mbg_frames_examined_as_photos_pair_by_their_flight(cli, fake_detector, mbg, flights):
    folders = sorted(mbg.glob(f"{flights}/frames"))
    detect(cli, *folders[1:], *sorted(folders[0].glob("*.png"))[:2])
    result = score_json(cli, "preds.csv", mbg)
    assert (result["AP50"], result["images"]) == (1, 3 * len(folders) - 1)


def test_exported_photos_are_not_taken_for_image_ids(cli, fake_detector):
    for name in ("0.png", "1.png"):
        picture = np.full((100, 100, 3), 200, np.uint8)
        picture[10:30, 10:30] = 0 if name == "0.png" else 200
        write_photo(Path("photos", name), picture)
    detect(cli, "photos", "--export", "coco")
    assert (
        score_json(cli, "preds.coco.json", write_coco({"1.png": [], "0.png": [(10, 10, 30, 30)]}))["AP"] == 1
    )


def test_our_own_output_in_a_dataset_is_not_read_as_labels(cli, fake_detector, cefet):
    copy = shutil.copytree(cefet, "cefet")
    assert cli("extract", "cefet/VideoDataSet", "--labels", copy, "--out", "cefet/frames").code == 0
    detect(cli, "cefet/frames", "--out", "cefet")
    write("cefet/LEIA-ME.txt", "Marcações de pneus", "cp1252")
    assert score_json(cli, "cefet/preds.csv", copy)["images"] == 9


def test_plots_and_the_gallery_with_false_alarms_first(cli, cefet):
    take = f"{TAKES[1]}.mp4"
    write_preds([(take, 0, 0.7, (100, 100, 130, 130)), (take, 0, 0.9, (32, 52, 49, 69))], {take: [0]})
    write_preds([], {take: [0]}, "r50/preds.csv")
    score_json(cli, "preds.csv", cefet, "--plots", "one")
    score_json(cli, "preds.csv", "r50/preds.csv", cefet, "--plots", "two")
    assert {path.name for path in Path("one").glob("[!.]*")} == {
        "precision_recall.png",
        "models.png",
        "errors.jpg",
    }
    assert len(list(Path("two").glob("[!.]*"))) == 5

    sheet = read_photo(Path("one/errors.jpg")).astype(int)
    cards = [sheet[40:296, 6 + 262 * n :][:, :256] for n in range(3)]
    red, blue = (
        [(abs(card - rgb).sum(axis=2) < 60).sum() > 200 for card in cards]
        for rgb in ((255, 32, 32), (30, 107, 255))
    )
    assert (red, blue) == ([True, False, False], [False, True, False])
    assert cards[1][128, 128].max() < 40  # The missed tire is in the middle of its card.


def test_plots_without_footage_say_how_to_get_the_gallery(cli):
    write_preds([("$a$.jpg", 0, 0.9, (0, 0, 9, 9))], path="$\\x$.csv")
    result = score_json(cli, "$\\x$.csv", write_coco({"$a$.jpg": [(0, 0, 9, 9)]}), "--plots", "plots")
    assert "--footage" in result["notes"][-1]
    assert Path("plots/precision_recall.png").exists()
