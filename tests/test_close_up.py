"""The close-up network: what it adds to a search, and what it learns from."""

import numpy as np
import pytest
import torch

from tiretrack.boxes import Detections, as_boxes, iou, paired_iou
from tiretrack.media.photo import write_photo
from tiretrack.models.cards import SHIPPED
from tiretrack.models.closeup import IGNORED, CloseUp
from tiretrack.models.inference import TorchDetector
from tiretrack.models.rcnn import Example
from tiretrack.models.suppression import marked_down
from tiretrack.models.weights import load_model
from tiretrack.training.closeups import APART, USES, CloseUps
from tiretrack.training.pictures import Picture


@pytest.fixture(scope="module")
def detector():
    return TorchDetector(load_model(SHIPPED / "mobile.safetensors"), torch.device("cpu"))


def candidates(boxes, scores, labels=0):
    boxes = as_boxes(boxes)
    return Detections(boxes, np.full(len(boxes), scores, np.float32), np.full(len(boxes), labels, np.int64))


def test_one_candidate_leads_to_the_tires_beside_it(detector, field):
    image, truth = field(300, 240, [(x, 120 + x // 8) for x in (90, 120, 150, 180, 210)], 44)
    found = detector.steps[0](image, candidates(truth[2] + 3, 0.9))
    sure = found.boxes[found.scores >= detector.card.threshold]
    assert len(sure) == 5 and iou(truth, sure).max(axis=1).min() > 0.75


def test_many_candidates_on_one_tire_give_it_once(detector, field):
    image, truth = field(200, 200, [(100, 100)], 60)
    found = detector.steps[0](image, candidates(truth + np.random.default_rng(0).normal(0, 5, (12, 4)), 0.9))
    sure = found.boxes[found.scores >= detector.card.threshold]
    assert len(sure) == 1 and paired_iou(truth, sure) > 0.88


def test_only_a_box_that_lies_across_a_better_one_of_its_class_is_marked_down():
    boxes = [[0, 0, 40, 40], [8, 0, 48, 40], [8, 0, 48, 40], [0, 20, 40, 60]]
    found = candidates(boxes, [0.9, 0.8, 0.8, 0.8], [0, 0, 1, 0])
    assert marked_down(found).scores == pytest.approx([0.9, 0.321, 0.8, 0.8], abs=0.001)


def test_a_hidden_tire_is_taught_neither_as_a_tire_nor_as_ground():
    network, image = CloseUp(2), torch.zeros(64, 64, 3, dtype=torch.uint8)

    def losses(*labels):
        boxes = torch.tensor([[12.0, 12, 52, 52]])[: len(labels)]
        return network([Example(image, boxes, torch.tensor(labels, dtype=torch.int64))])

    empty, hidden, shown = losses(), losses(IGNORED), losses(1)
    assert hidden["loss_presence"] < empty["loss_presence"] < shown["loss_presence"]
    assert empty["loss_box"] == hidden["loss_box"] == 0 < shown["loss_box"]


def test_an_example_is_the_same_whichever_came_before(tmp_path, field):
    image, truth = field(400, 300, [(200, 150)], 44)
    write_photo(tmp_path / "a.png", image)
    pictures = [Picture("a", 0, tmp_path / "a.png", truth, np.zeros(1, np.int64))]
    used, same_scene = CloseUps(pictures, 0.5, 0, 1), (1, USES * APART)
    earlier, later = map(used, same_scene)
    fresh = CloseUps(pictures, 0.5, 0, 1)(same_scene[1])
    assert all(a.equal(b) for a, b in zip(later, fresh, strict=True)) and not later.image.equal(earlier.image)
