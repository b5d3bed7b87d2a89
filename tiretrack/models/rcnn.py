"""Builds a Faster R-CNN from its description, out of torchvision's parts."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.roi_heads import RoIHeads
from torchvision.models.detection.rpn import RegionProposalNetwork, RPNHead
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool
from torchvision.ops.poolers import LevelMapper

from tiretrack.boxes import MIN_SCORE, Detections
from tiretrack.models import mobilenet, trunks
from tiretrack.models.architectures import Architecture
from tiretrack.models.precision import Mixed, Network

MIN_OBJECTNESS = 0.05
"""Over a pyramid, proposals under this are dropped, so that empty ground costs the box head nothing."""

MAX_DETECTIONS = 1000


class Example(NamedTuple):
    """One training picture. Labels index the classes from 0."""

    image: Tensor
    boxes: Tensor
    labels: Tensor


class FasterRCNN(Network):
    def __init__(self, architecture: Architecture, classes: int, imagenet: bool) -> None:
        super().__init__()
        self.architecture = spec = architecture
        head: nn.Module
        if spec.channels is None:
            *stages, res5 = trunks.resnet(spec, imagenet)
            self.backbone = Mixed(trunks.Stages(stages, (1024,)))
            head = nn.Sequential(res5, nn.AdaptiveAvgPool2d(1), nn.Flatten())
            self.stride, channels, width, levels = 16, 1024, 2048, range(4, 5)
        else:
            mobile = spec.is_mobile
            trunk = (
                trunks.Stages(mobilenet.detector_stages(imagenet), mobilenet.CHANNELS[:2])
                if mobile
                else trunks.Stages(trunks.resnet(spec, imagenet), (256, 512, 1024, 2048))
            )
            neck = FeaturePyramidNetwork(
                list(trunk.channels), spec.channels, None if mobile else LastLevelMaxPool()
            )
            self.backbone = Mixed(nn.Sequential(trunk, neck))
            head = TwoMLPHead(spec.channels * spec.roi_px**2, spec.head_width)
            self.stride, channels, width = 16 if mobile else 64, spec.channels, spec.head_width
            levels = range(3, 5) if mobile else range(2, 6)

        anchors = AnchorGenerator(spec.anchors_px, (spec.ratios,) * len(spec.anchors_px))
        self.rpn = RegionProposalNetwork(
            anchors,
            Mixed(RPNHead(channels, anchors.num_anchors_per_location()[0])),
            bg_iou_thresh=spec.anchor_iou[0],
            fg_iou_thresh=spec.anchor_iou[1],
            batch_size_per_image=256,
            positive_fraction=0.5,
            pre_nms_top_n={"training": spec.proposals_training[0], "testing": spec.proposals[0]},
            post_nms_top_n={"training": spec.proposals_training[1], "testing": spec.proposals[1]},
            nms_thresh=0.7,
        )
        pool = MultiScaleRoIAlign([str(level) for level in range(len(levels))], spec.roi_px, sampling_ratio=2)
        # Left alone, it guesses the strides from the first picture, and wrongly from a small one.
        pool.scales, pool.map_levels = [0.5**level for level in levels], LevelMapper(levels[0], levels[-1])
        self.roi_heads = RoIHeads(
            pool,
            Mixed(head),
            FastRCNNPredictor(width, classes + 1),
            fg_iou_thresh=0.5,
            bg_iou_thresh=0.5,
            batch_size_per_image=spec.rois,
            positive_fraction=0.25 if spec.short_side_px else 0.5,
            bbox_reg_weights=None,
            score_thresh=MIN_SCORE,
            nms_thresh=0.5,
            detections_per_img=MAX_DETECTIONS,
        )
        predictor = self.roi_heads.box_predictor
        for layer, deviation in ((predictor.cls_score, 0.01), (predictor.bbox_pred, 0.001)):
            nn.init.normal_(layer.weight, std=deviation)
            nn.init.zeros_(layer.bias)

    def _features(self, images: list[Tensor]) -> tuple[ImageList, dict[str, Tensor]]:
        sizes = [(image.shape[0], image.shape[1]) for image in images]
        # Padded to the coarsest stride, since torchvision derives the anchors' step from the sizes.
        height, width = (-(-max(sides) // self.stride) * self.stride for sides in zip(*sizes, strict=True))
        batch = torch.full((len(images), height, width, 3), 114, dtype=torch.uint8)
        for slot, image in zip(batch, images, strict=True):
            slot[: image.shape[0], : image.shape[1]] = image
        pixels = self.normalised(batch)
        return ImageList(pixels, sizes), self.backbone(pixels)

    def forward(self, examples: list[Example]) -> dict[str, Tensor]:
        """The training losses."""
        images, features = self._features([example.image for example in examples])
        device = images.tensors.device
        targets = [
            {"boxes": each.boxes.to(device), "labels": each.labels.to(device) + 1} for each in examples
        ]
        self.rpn.score_thresh = 0.0
        proposals, proposal_losses = self.rpn(images, features, targets)
        return {**proposal_losses, **self.roi_heads(features, proposals, images.image_sizes, targets)[1]}

    @torch.no_grad()
    def detect(self, pictures: list[Tensor]) -> list[Detections]:
        images, features = self._features(pictures)
        self.rpn.score_thresh = 0.0 if self.architecture.short_side_px else MIN_OBJECTNESS
        found = self.roi_heads(features, self.rpn(images, features)[0], images.image_sizes)[0]
        return [
            Detections(
                each["boxes"].cpu().numpy(), each["scores"].cpu().numpy(), each["labels"].cpu().numpy() - 1
            )
            for each in found
        ]
