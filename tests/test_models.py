"""The networks, their files, and the search of a picture at several scales."""

import hashlib
import json
import pickle
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from tiretrack.boxes import Detections, as_boxes, iou, paired_iou
from tiretrack.errors import TiretrackError
from tiretrack.media.photo import write_photo
from tiretrack.models import devices, pretrained, pyramid, windows
from tiretrack.models.architectures import DETECTORS, PAPER_FPN
from tiretrack.models.batching import Batcher
from tiretrack.models.cards import KEY, SHIPPED, read_card, to_metadata
from tiretrack.models.inference import TorchDetector
from tiretrack.models.quick import ready
from tiretrack.models.rcnn import Example, FasterRCNN
from tiretrack.models.second_look import Opinion, SecondLook
from tiretrack.models.weights import load_model, save_model
from tiretrack.threads import mapped

CPU = torch.device("cpu")
quick = settings(max_examples=40, derandomize=True, deadline=None)


@pytest.fixture(scope="module")
def mobile():
    return load_model(SHIPPED / "mobile.safetensors")


@quick
@given(st.integers(100, 9000), st.integers(100, 300), st.floats(0, 1), st.floats(0, 1), st.floats(20, 320))
def test_every_object_is_claimed_whole_once_on_a_level(width, height, x, y, side):
    side = min(side, height - 1, width - 1)
    corner = np.array([x * (width - side), y * (height - side)])
    box, claims = as_boxes([*corner, *(corner + side)]), []
    for tile in pyramid.tiles(np.zeros((height, width, 3), np.uint8), 0.5, 320):
        seen = as_boxes(box * (tile.scale * 2) - tile.origin * 2)
        if len(claimed := tile.claim(Detections(seen, np.ones(1, np.float32), np.zeros(1, np.int64)))):
            assert (seen[0, :2] > -0.01).all() and (seen[0, 2:] < np.add(tile.image.shape[1::-1], 0.01)).all()
            assert paired_iou(claimed.boxes, box) > 0.99
            claims.append(tile.scale)
    assert claims and len(claims) == len(set(claims))


@quick
@given(st.integers(40, 200), st.integers(40, 200), st.integers(8, 39), st.sampled_from([64, 128, 224]))
def test_a_window_shows_its_box_where_the_shares_say(x, y, half, side):
    image = np.zeros((240, 240, 3), np.uint8)
    image[y - half : y + half, x - half : x + half] = 255
    box = as_boxes([x - half, y - half, x + half, y + half])
    frame = windows.around(box)
    rows, columns = np.nonzero(windows.cut(image, frame[0], side)[..., 0] > 127)
    shown = as_boxes([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    assert np.abs(shown - windows.into(box, frame) * side).max() <= 1
    assert np.allclose(windows.out_of(windows.into(box, frame), frame), box, atol=1e-3)


@quick
@given(st.builds(windows.View, *[st.booleans()] * 3), st.lists(st.integers(1, 15), min_size=4, max_size=4))
def test_a_box_found_in_any_view_goes_back_to_its_place(view, spans):
    (x, y, width, height), square = spans, np.zeros((32, 32, 3), np.uint8)
    square[y : y + height, x : x + width] = 255
    rows, columns = np.nonzero(view.of(square)[..., 0])
    shown = as_boxes([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    assert (view.back(shown / 32) * 32).tolist() == [[x, y, x + width, y + height]]


def test_turning_a_picture_only_reorders_its_four_views():
    square = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)
    plain, turned = (
        {view.of(each).tobytes() for view in windows.QUARTERS} for each in (square, np.rot90(square))
    )
    assert len(plain) == 4 and plain == turned


@pytest.mark.parametrize(
    "spec", [DETECTORS["mobile"], DETECTORS["r50-c4"], PAPER_FPN["r50"]], ids=["mobile", "c4", "fpn"]
)
def test_an_empty_picture_trains(spec):
    empty = Example(
        torch.zeros(64, 70, 3, dtype=torch.uint8), torch.zeros(0, 4), torch.zeros(0, dtype=torch.int64)
    )
    losses = FasterRCNN(spec, 2, imagenet=False).train()([empty])
    assert all(torch.isfinite(loss) for loss in losses.values()) and losses["loss_classifier"] > 0


@pytest.mark.parametrize("name", ["r101", "r101-c4"])
def test_resnet_101_has_23_blocks_in_its_third_stage(name):
    network = FasterRCNN(DETECTORS[name], 1, imagenet=False)
    stages = next(module.stages for module in network.modules() if hasattr(module, "stages"))
    assert len(stages[2]) == 23


def test_half_precision_keeps_boxes_exact_far_from_the_origin(mobile, field):
    image, _ = field(3800, 200, [(x, 100) for x in (100, 1900, 3700)], 44)
    exact, half = (
        TorchDetector(mobile, CPU, dtype=dtype)([image], [None])[0]
        for dtype in (torch.float32, torch.bfloat16)
    )
    exact = exact[exact.scores > mobile.card.threshold]
    assert len(exact) == 3 and iou(exact.boxes, half.boxes).max(axis=1).min() > 0.9


@pytest.mark.parametrize("name", ["mobile", "r50"])
def test_a_small_first_picture_does_not_change_later_results(name, field, request):
    if name == "r50":
        request.getfixturevalue("resnet50")
    model, (image, truth) = load_model(SHIPPED / f"{name}.safetensors"), field(300, 200, [(150, 100)], 44)
    fresh, used = TorchDetector(model, CPU), TorchDetector(model, CPU)
    used([image[:24, :24].copy()], [None])
    expected, found = (detector([image], [None])[0] for detector in (fresh, used))
    assert (found.scores == expected.scores).all() and iou(truth, found.boxes)[0, 0] > 0.7


def test_pictures_side_by_side_give_what_each_gives_alone(mobile, field):
    images, threads = [field(400, 200, [(x, 100)], 44)[0] for x in (80, 200, 320)], torch.get_num_threads()
    detector = TorchDetector(mobile, CPU)
    for image, [together] in zip(
        images, mapped(lambda each: detector([each], [None]), images, 3), strict=True
    ):
        assert (together.boxes == detector([image], [None])[0].boxes).all()
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("processor", ["AVX2", "AVX512"])
@settings(quick, max_examples=12)
@given(st.integers(1, 70))
def test_the_quick_copy_gives_the_features_of_the_network(mobile, processor, rows):
    pixels = torch.randn(1, 3, 16 * rows, 48, generator=torch.Generator().manual_seed(rows))
    with torch.no_grad():
        expected = mobile.detector.backbone(pixels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: processor)
        copy = ready(mobile.detector, CPU, torch.float32)
    for level, features in copy.backbone(pixels).items():
        assert torch.allclose(features, expected[level], atol=1e-3)


def test_detecting_spares_the_compiler_but_leaves_it_usable():
    program = """
import sys, numpy
from tiretrack.models.registry import load_detector
load_detector("mobile", "cpu")([numpy.zeros((64, 64, 3), "uint8")], [None])
assert not {"torch._dynamo", "torch._dynamo.utils"} & set(sys.modules)
assert sys.modules["torchvision.ops.roi_align"].is_compile_supported("cpu") is True
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_tire_on_a_seam_is_found_once(mobile, field):
    image, truth = field(4000, 400, [(1990, 60), (2000, 200), (2012, 340)], 48)
    first = next(pyramid.tiles(image, pyramid.first_scale(image), 320))
    assert first.core[2] / first.scale[0] == 2000
    found = TorchDetector(mobile, CPU)([image], [None])[0]
    sure = found.boxes[found.scores > mobile.card.threshold]
    assert (iou(truth, sure) > 0.1).sum(axis=1).tolist() == [1, 1, 1]


def test_more_than_a_hundred_tires_are_found(mobile, field):
    image, truth = field(900, 700, [(x, y) for x in range(50, 880, 60) for y in range(50, 680, 60)], 44)
    found = TorchDetector(mobile, CPU)([image], [None])[0]
    assert (iou(truth, found.boxes[found.scores > mobile.card.threshold]).max(axis=1) > 0.5).sum() > 120


def test_a_second_look_does_not_move_a_box_onto_a_neighbour(mobile, monkeypatch):
    look = SecondLook(mobile.localizer, CPU)
    monkeypatch.setattr(
        look, "opinions", lambda cuts: (np.ones((1, 1), np.float32), as_boxes([0.5, 0.2, 1, 0.8]))
    )
    candidate = Detections(as_boxes([40, 40, 80, 80]), np.ones(1, np.float32), np.zeros(1, np.int64))
    assert (look(np.zeros((120, 120, 3), np.uint8), candidate).boxes == candidate.boxes).all()


def test_a_likely_find_is_looked_at_again_in_a_mirror(mobile, monkeypatch):
    look, shown = SecondLook(mobile.localizer, CPU, opinion=Opinion(1, ceiling=2, again=True)), []

    def opinions(cuts):
        """Sure of what is white, and with its true box."""
        shown.append(len(cuts))
        boxes = [np.add(cv2.boundingRect(cv2.inRange(cut, (200,) * 3, (255,) * 3)), 0.0) for cut in cuts]
        shares = as_boxes([(x, y, x + width, y + height) for x, y, width, height in boxes]) / len(cuts[0])
        return np.where(shares.any(axis=1, keepdims=True), 9.0, -9.0), shares

    monkeypatch.setattr(look, "opinions", opinions)
    image = np.zeros((200, 400, 3), np.uint8)
    image[85:115, 80:120] = 255
    boxes = as_boxes([[82, 88, 124, 118], [280, 80, 320, 120]])
    found = look(image, Detections(boxes, np.full(2, 0.5, np.float32), np.zeros(2, np.int64)))
    assert shown == [2, 1] and np.allclose(found.boxes[0], (80, 85, 120, 115), atol=1)
    assert found.scores == pytest.approx([0.881, 0], abs=0.001)


@pytest.mark.parametrize(
    ("version", "looks", "opinion"), [(1, 32, Opinion(0.7)), (2, 24, Opinion(0.7, ceiling=2, again=True))]
)
def test_weights_from_earlier_releases_search_as_they_did(mobile, tmp_path, field, version, looks, opinion):
    card = json.loads(to_metadata(mobile.card)[KEY])
    card["architecture"].update(look_share=0.7, looks=24, look_ceiling=2)
    for later in ("close_up_share", "looks", "look_ceiling", "look_again")[: 4 if version == 1 else 1]:
        del card["architecture"][later]
    save_model(replace(mobile, closeup=None), path := tmp_path / "old.safetensors")
    tensors = {name: value.clone() for name, value in load_file(path).items()}
    assert hashlib.sha256(" ".join(sorted(tensors)).encode()).hexdigest().startswith("fb38cd9f4b6b")
    save_file(tensors, path, {KEY: json.dumps(card | {"format": version})})
    detector, (image, truth) = TorchDetector(load_model(path), CPU), field(300, 200, [(150, 100)], 44)
    assert detector.network.architecture.looks == looks
    assert detector.look.opinion == opinion and detector.close_look is None
    assert iou(truth, detector([image], [None])[0].boxes)[0, 0] > 0.7


def test_batches_shrink_when_memory_runs_out():
    def run(batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return [2 * item for item in batch]

    batcher = Batcher(8)
    assert batcher(run, list(range(9))) == list(range(0, 18, 2)) and batcher.size == 2


def test_saved_weights_load_unchanged(mobile, tmp_path):
    save_model(mobile, tmp_path / "copy.safetensors")
    copy, original = load_file(tmp_path / "copy.safetensors"), load_file(SHIPPED / "mobile.safetensors")
    assert copy.keys() == original.keys() and all(copy[name].equal(original[name]) for name in copy)
    assert read_card(tmp_path / "copy.safetensors") == mobile.card


def test_a_pickle_is_refused_unread(cli, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "model.pt").write_bytes(pickle.dumps(Touch()))
    write_photo(tmp_path / "a.jpg", np.zeros((64, 64, 3), np.uint8))
    result = cli("detect", "a.jpg", "--model", "model.pt")
    assert result.code and "model.pt: not a tiretrack weights file" in result.err
    assert not (tmp_path / "ran").exists()


def test_weights_of_a_later_format_ask_for_an_upgrade(tmp_path):
    save_file({"a": torch.zeros(1)}, tmp_path / "new.safetensors", {"tiretrack": json.dumps({"format": 99})})
    with pytest.raises(TiretrackError, match="newer tiretrack"):
        read_card(tmp_path / "new.safetensors")


def test_a_model_without_weights_prints_how_to_train_it(cli, tmp_path):
    write_photo(tmp_path / "a.jpg", np.zeros((64, 64, 3), np.uint8))
    result = cli("detect", "a.jpg", "--model", "r101-c4")
    assert result.code == 2 and "tiretrack train LABELS --model r101-c4 --recipe thesis" in result.err


def test_without_a_network_the_error_says_what_to_download(monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(pretrained, "cached", lambda _: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(TiretrackError, match=r"hf download timm/resnet50\.a1_in1k"):
        load_model(SHIPPED / "r50.safetensors")


def test_another_pretrained_file_is_refused(monkeypatch):
    monkeypatch.setattr(pretrained, "fetch", lambda _: SHIPPED / "mobile.safetensors")
    with pytest.raises(TiretrackError, match=r"not the timm/resnet50\.a1_in1k"):
        load_model(SHIPPED / "r50.safetensors")


def test_an_nvidia_card_with_a_cpu_torch_is_explained(monkeypatch, caplog):
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(devices.shutil, "which", lambda _: "nvidia-smi")
    monkeypatch.setattr(devices.log, "handlers", [caplog.handler])
    devices.choose_device("auto")
    assert "Install a CUDA build" in caplog.text
