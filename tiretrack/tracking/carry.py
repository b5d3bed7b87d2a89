"""Each tire's box in every frame of a video, carried between the examined ones."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tiretrack.boxes import as_boxes, clip
from tiretrack.scans import Scan
from tiretrack.tires import Tire
from tiretrack.tracking.marks import whole
from tiretrack.tracking.motion import Motion, inside
from tiretrack.tracking.register import register
from tiretrack.tracking.sketch import Corners

Box = tuple[float, float, float, float]
Spot = tuple[complex, complex]
"""A box's centre, and its width + i height, in picture widths."""

_UNSEEN_S = 10.0
"""A box is not carried further than this from a view: small errors add up."""


class Carrier:
    def __init__(self, scan: Scan, tires: Sequence[Tire]) -> None:
        self._footage = footage = scan.footage
        self._aspect = footage.height / footage.width
        self._middle = complex(0.5, self._aspect / 2)
        self._frames = [look.frame for look in scan.looks]
        self._spots: list[dict[int, Spot]] = [{} for _ in scan.looks]
        self._views: dict[int, dict[int, Box]] = defaultdict(dict)
        for index, tire in enumerate(tires):
            for view in tire.views:
                if view.source == footage.name:
                    self._views[view.frame][index] = view.box
                    self._spots[bisect_right(self._frames, view.frame) - 1][index] = self._spot(view.box)
        corners = (Corners.of(look.sketch) for look in (scan.looks if self._views else ()))
        self._motions = [self._motion(step, *both) for step, both in enumerate(pairwise(corners))]
        seen = [list(spots) for spots in self._spots]
        for direction in (1, -1):
            for step, indices in enumerate(seen):
                for index in indices:
                    self._carry(index, step, direction)

    def at(self, frame: int) -> list[tuple[int, Box]]:
        """Each tire in view, by its place in `tires`."""
        boxes = {}
        step = min(max(bisect_right(self._frames, frame) - 1, 0), len(self._frames) - 2)
        if self._motions:
            share = (frame - self._frames[step]) / (self._frames[step + 1] - self._frames[step])
            for index, (centre, sides) in self._between(step, share).items():
                if inside(np.array(centre), self._aspect):
                    low, high = ((centre + self._middle + way * sides / 2) for way in (-1, 1))
                    box = as_boxes([low.real, low.imag, high.real, high.imag]) * self._footage.width
                    boxes[index] = tuple(clip(box, self._footage.width, self._footage.height)[0].tolist())
        return sorted((boxes | self._views.get(frame, {})).items())

    def _between(self, step: int, share: float) -> dict[int, Spot]:
        """The ground turns about a fixed point, so in a turn a box follows an arc and not a chord."""
        motion, before, after = self._motions[step], self._spots[step], self._spots[step + 1]
        if motion is None:
            return {}
        turn, shift = motion.similarity
        part = turn**share
        moved = shift * ((part - 1) / (turn - 1) if abs(turn - 1) > 1e-6 else share)
        spots = {}
        for index in before.keys() & after.keys():
            (start, first_sides), (end, last_sides) = before[index], after[index]
            centre = part * start + moved + share * (end - turn * start - shift)
            spots[index] = centre, first_sides + min(share, 1) * (last_sides - first_sides)
        return spots

    def _spot(self, box: Box) -> Spot:
        x1, y1, x2, y2 = (
            whole(as_boxes(box), self._footage.width, self._footage.height)[0] / self._footage.width
        )
        return complex(x1 + x2, y1 + y2) / 2 - self._middle, complex(x2 - x1, y2 - y1)

    def _motion(self, step: int, first: Corners, second: Corners) -> Motion | None:
        if motion := register(first, second):
            return motion.thinned()
        before, after = self._spots[step], self._spots[step + 1]
        shifts = [after[index][0] - before[index][0] for index in sorted(before.keys() & after.keys())]
        return Motion.similar(1, complex(np.mean(shifts))) if shifts else None

    def _carry(self, index: int, origin: int, direction: int) -> None:
        """From a view, through the looks that missed the tire, until it has left the frame."""
        centre, sides = self._spots[origin][index]
        reach = _UNSEEN_S * (self._footage.fps or 30)
        step = origin
        while 0 <= (step := step + direction) < len(self._frames) and index not in self._spots[step]:
            motion = self._motions[step - 1 if direction > 0 else step]
            if motion is None or abs(self._frames[step - direction] - self._frames[origin]) > reach:
                return
            motion = motion if direction > 0 else motion.reversed()
            centre, sides = complex(motion(np.array(centre))), sides * float(motion.zoom(np.array(centre)))
            self._spots[step][index] = centre, sides
            if not inside(np.array(centre), self._aspect):
                return
