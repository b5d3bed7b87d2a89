"""The description from which every detector is built."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Architecture:
    trunk: Literal["mobilenetv3_large_100.ra_in1k", "resnet50.a1_in1k", "resnet101.a1_in1k"]
    """A timm model, also its name on Hugging Face under timm/."""
    anchors_px: tuple[tuple[int, ...], ...]
    """For each level of features."""
    ratios: tuple[float, ...] = (0.5, 1.0, 2.0)
    channels: int | None = None
    """Of the FPN. None is C4: one level, with res5 as the head."""
    head_width: int = 1024
    roi_px: int = 7
    frozen: bool = False
    """The pretrained part is never trained, and so is not stored with the weights."""
    grown: bool = False
    """ResNet-50 deepened to 101 layers."""
    short_side_px: int | None = None
    """Whole frames are resized to this. None searches a pyramid of tiles."""
    zoom: float = 1.0
    """Of the pyramid. A frozen trunk cannot learn to see small things, so it is shown them larger."""
    looks: int = 32
    """The fewest candidates that get a second look, if there are as many."""
    look_share: float = 0.7
    """A second look's weight in the final logit, against the detector's own."""
    look_ceiling: float | None = None
    """The highest logit that a second look may give. Beside a real tire, it is sure of any box."""
    look_again: bool = False
    """Likely finds are looked at once more, mirrored and round their new box, and the answers averaged.
    A model with a close-up looks again by its own rule, whatever this says."""
    close_up_share: float = 0
    """The weight of a close-up's logit in the final one. At 0 the model has no close-up network."""
    proposals_training: tuple[int, int] = (200, 48)
    proposals: tuple[int, int] = (1500, 600)
    """Before and after NMS."""
    rois: int = 32
    anchor_iou: tuple[float, float] = (0.3, 0.7)
    """Under the first an anchor is background, over the second an object."""

    @property
    def is_mobile(self) -> bool:
        return self.trunk.startswith("mobilenet")


MOBILE = Architecture(
    "mobilenetv3_large_100.ra_in1k",
    anchors_px=((13, 20), (32, 52)),
    ratios=(1.0,),
    channels=48,
    head_width=192,
    roi_px=5,
    looks=16,
    look_share=0.8,
    close_up_share=0.25,
    look_ceiling=1.6,
    look_again=True,
    anchor_iou=(0.3, 0.55),
)
_R50 = Architecture(
    "resnet50.a1_in1k",
    anchors_px=((16,), (32,), (64,), (128,), (256,)),
    channels=64,
    head_width=192,
    roi_px=5,
    frozen=True,
    zoom=1.4,
    look_share=0.8,
    close_up_share=0.25,
    look_ceiling=1.6,
    look_again=True,
    anchor_iou=(0.3, 0.55),
)
_R50_C4 = Architecture(
    "resnet50.a1_in1k",
    anchors_px=((32, 64, 128, 256, 512),),
    roi_px=14,
    short_side_px=800,
    proposals_training=(600, 50),
    proposals=(300, 50),
    rois=64,
)
_R50_PAPER = Architecture(
    "resnet50.a1_in1k",
    anchors_px=((32,), (64,), (128,), (256,), (512,)),
    channels=256,
    short_side_px=800,
    proposals_training=(2000, 2000),
    proposals=(1000, 1000),
    rois=512,
)

DETECTORS = {
    "mobile": MOBILE,
    "r50": _R50,
    "r101": replace(_R50, grown=True),
    "r50-c4": _R50_C4,
    "r101-c4": replace(_R50_C4, trunk="resnet101.a1_in1k"),
}
PAPER_FPN = {"r50": _R50_PAPER, "r101": replace(_R50_PAPER, trunk="resnet101.a1_in1k")}
