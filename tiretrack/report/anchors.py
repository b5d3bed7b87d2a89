"""How a tire is named from one run to the next: by footage, frame and box."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tiretrack.boxes import as_boxes, iou
from tiretrack.tires import Tire

Box = tuple[float, float, float, float]
SAME_BOX_IOU = 0.5


@dataclass(frozen=True)
class Anchor:
    digest: str
    frame: int
    box: Box


def rounded(box: Box) -> Box:
    x1, y1, x2, y2 = (round(float(side), 2) for side in box)
    return x1, y1, x2, y2


def anchors(tire: Tire, digests: Mapping[str, str]) -> tuple[Anchor, ...]:
    """Its highest-scoring view in each input, which does not change when other inputs are added."""
    best = {view.source: view for view in sorted(tire.views, key=lambda view: (view.score, -view.frame))}
    sources = sorted(best, key=lambda source: (source != tire.best.source, source))
    return tuple(Anchor(digests[source], best[source].frame, rounded(best[source].box)) for source in sources)


class TireIndex:
    def __init__(self, tires: Sequence[Tire], digests: Mapping[str, str]) -> None:
        frames: dict[tuple[str, int], list[tuple[int, Box]]] = defaultdict(list)
        for index, tire in enumerate(tires):
            for view in tire.views:
                frames[digests[view.source], view.frame].append((index, view.box))
        self._frames = frames

    def find(self, anchor: Anchor) -> list[int]:
        """The tire with that view, as an index. There are two only when the same footage was given twice."""
        views = self._frames.get((anchor.digest, anchor.frame))
        if not views:
            return []
        overlaps = iou(as_boxes(anchor.box), as_boxes([box for _, box in views]))[0]
        return [views[row][0] for row in np.flatnonzero(overlaps >= max(overlaps.max(), SAME_BOX_IOU))]
