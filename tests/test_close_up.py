"""The close-up network: what it adds to a search, and what it learns from."""

import numpy as np
import pytest
import torch

from tiretrack.boxes import Detections, as_boxes, iou, paired_iou
from tiretrack.media.photo import write_photo
from tiretrack.models.cards import SHIPPED
from tiretrack.models.closeup import IGNORED, STRIDE, CloseUp
from tiretrack.models.inference import TorchDetector
from tiretrack.models.rcnn import Example
from tiretrack.models.second_look import Opinion
from tiretrack.models.suppression import marked_down
from tiretrack.models.verdicts import verdicts
from tiretrack.models.weights import load_model
from tiretrack.training.closeups import APART, USES, CloseUps
from tiretrack.training.pictures import Picture
from tiretrack.training.twins import Steadied, TwinCloseUps, Twins


@pytest.fixture(scope="module")
def detector():
    return TorchDetector(load_model(SHIPPED / "mobile.safetensors"), torch.device("cpu"))


@pytest.fixture
def pictures(tmp_path, field):
    image, truth = field(400, 300, [(200, 150)], 44)
    write_photo(tmp_path / "a.png", image)
    return [Picture("a", 0, tmp_path / "a.png", truth, np.zeros(1, np.int64))]


def candidates(boxes, scores, labels=0):
    boxes = as_boxes(boxes)
    return Detections(boxes, np.full(len(boxes), scores, np.float32), np.full(len(boxes), labels, np.int64))


def test_one_candidate_leads_to_the_tires_beside_it(detector, field):
    image, truth = field(300, 240, [(x, 120 + x // 8) for x in (90, 120, 150, 180, 210)], 44)
    found = detector.close_look(image, candidates(truth[2] + 3, 0.9))
    sure = found.boxes[found.scores >= detector.card.threshold]
    assert len(sure) == 5 and iou(truth, sure).max(axis=1).min() > 0.75


def test_many_candidates_on_one_tire_give_it_once(detector, field):
    image, truth = field(200, 200, [(100, 100)], 60)
    found = detector.close_look(
        image, candidates(truth + np.random.default_rng(0).normal(0, 5, (12, 4)), 0.9)
    )
    sure = found.boxes[found.scores >= detector.card.threshold]
    assert len(sure) == 1 and paired_iou(truth, sure) > 0.88


def test_only_a_box_that_lies_across_a_better_one_of_its_class_is_marked_down():
    boxes = [[0, 0, 40, 40], [8, 0, 48, 40], [8, 0, 48, 40], [0, 20, 40, 60]]
    found = candidates(boxes, [0.9, 0.8, 0.8, 0.8], [0, 0, 1, 0])
    assert marked_down(found).scores == pytest.approx([0.9, 0.321, 0.8, 0.8], abs=0.001)


@pytest.mark.parametrize(
    ("left", "label", "looked", "close", "lifted"),
    [
        pytest.param(40, 0, -0.4, 1, True, id="dull, beside a sure tire"),
        pytest.param(60, 0, -0.4, 1, False, id="apart from it"),
        pytest.param(4, 0, -0.4, 1, False, id="on it"),
        pytest.param(40, 1, -0.4, 1, False, id="of another class"),
        pytest.param(40, 0, -3, 1, False, id="firmly rejected"),
        pytest.param(40, 0, -0.4, -2, False, id="shapeless"),
    ],
)
def test_what_a_sure_tire_vouches_for(left, label, looked, close, lifted):
    found = candidates([[0, 0, 40, 40], [left, 0, left + 40, 40]], 0.5, [0, label])
    logits, opinion = np.array([[2, 2], [looked, close]]), Opinion(0.8, 2)
    sure, other = verdicts(found, logits, opinion, 0.25).scores
    assert verdicts(found[[1]], logits[1:], opinion, 0.25).scores < 0.55
    assert sure > 0.8 and (other > 0.62) == lifted


def test_unsure_finds_do_not_lift_each_other():
    row = candidates([[left, 0, left + 40, 40] for left in range(0, 400, 40)], 0.5)
    assert verdicts(row, np.full((10, 2), 0.4), Opinion(0.8, 2), 0.25).scores == pytest.approx(
        0.584, abs=0.001
    )


def test_a_hidden_tire_is_taught_neither_as_a_tire_nor_as_ground():
    network, image = CloseUp(2), torch.zeros(64, 64, 3, dtype=torch.uint8)

    def losses(*labels):
        boxes = torch.tensor([[12.0, 12, 52, 52]])[: len(labels)]
        return network([Example(image, boxes, torch.tensor(labels, dtype=torch.int64))])

    empty, hidden, shown = losses(), losses(IGNORED), losses(1)
    assert hidden["loss_presence"] < empty["loss_presence"] < shown["loss_presence"]
    assert empty["loss_box"] == hidden["loss_box"] == 0 < shown["loss_box"]


def test_twins_are_compared_place_by_place(pictures):
    def cells(example):
        return torch.nn.functional.avg_pool2d(example.image.float().mean(2)[None], STRIDE).flatten()

    for first, second, order in map(TwinCloseUps(CloseUps(pictures, 1, 0, 1)), range(12)):
        assert not first.image.equal(second.image) and first.labels.equal(second.labels)
        assert np.corrcoef(cells(first)[order], cells(second))[0, 1] > 0.95


def test_twins_that_agree_cost_nothing_more(pictures):
    network, twins = (
        load_model(SHIPPED / "mobile.safetensors").closeup,
        TwinCloseUps(CloseUps(pictures, 1, 0, 1))(0),
    )
    same = Twins(twins.first, twins.first, twins.order.sort().values)
    agreed, turned = (Steadied(network)([each])["loss_agreement"].item() for each in (same, twins))
    assert agreed == pytest.approx(0, abs=1e-6) and turned > 1e-3


def test_an_example_is_the_same_whichever_came_before(pictures):
    used, same_scene = CloseUps(pictures, 0.5, 0, 1), (1, USES * APART)
    earlier, later = map(used, same_scene)
    fresh = CloseUps(pictures, 0.5, 0, 1)(same_scene[1])
    assert all(a.equal(b) for a, b in zip(later, fresh, strict=True)) and not later.image.equal(earlier.image)
