"""Each tire's box in every frame of a video, carried between the examined ones."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tiretrack.boxes import Image, as_boxes, clip
from tiretrack.scans import Scan
from tiretrack.tires import Tire
from tiretrack.tracking.marks import whole
from tiretrack.tracking.motion import Motion, inside
from tiretrack.tracking.odometer import Odometer
from tiretrack.tracking.register import register
from tiretrack.tracking.sketch import Corners, Points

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
        self._odometer = Odometer()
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

    def at(self, frame: int, picture: Image | None = None) -> list[tuple[int, Box]]:
        """Each tire in view, by its place in `tires`.

        Given each frame's picture in turn, at any size, boxes also follow a drone that brakes or turns.
        """
        boxes: dict[int, Box] = {}
        step = min(max(bisect_right(self._frames, frame) - 1, 0), len(self._frames) - 2)
        if self._motions and (motion := self._motions[step]):
            before, after = self._spots[step : step + 2]
            if indices := sorted(before.keys() & after.keys()):
                first, last = self._frames[step : step + 2]
                so_far = None if picture is None else self._odometer.advance(frame, picture, frame == first)
                spots = np.transpose([before[index] + after[index] for index in indices])
                centres, sides = _between(spots, motion, (frame - first) / (last - first), so_far)
                low, high = (centres + self._middle + way * sides / 2 for way in (-1, 1))
                width, height = self._footage.width, self._footage.height
                corners = as_boxes(np.column_stack([low.real, low.imag, high.real, high.imag]) * width)
                for row in np.flatnonzero(inside(centres, self._aspect)):
                    boxes[indices[row]] = tuple(clip(corners[row], width, height)[0].tolist())
        return sorted((boxes | self._views.get(frame, {})).items())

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
        centre, sides = map(np.array, self._spots[origin][index])
        reach = _UNSEEN_S * (self._footage.fps or 30)
        step = origin
        while (motion := self._onward(step, direction)) and index not in self._spots[step + direction]:
            if abs(self._frames[step] - self._frames[origin]) > reach:
                return
            parallax = self._parallax(index, step, -direction) * motion.flow(centre)
            centre, sides = motion(centre) + parallax, sides * motion.zoom(centre)
            self._spots[step := step + direction][index] = complex(centre), complex(sides)
            if not inside(centre, self._aspect):
                return

    def _onward(self, step: int, direction: int) -> Motion | None:
        """From one look to the next, or to the one before."""
        between = min(step, step + direction)
        motion = self._motions[between] if 0 <= between < len(self._motions) else None
        return motion and (motion if direction > 0 else motion.reversed())

    def _parallax(self, index: int, step: int, direction: int) -> float:
        """How much faster than the ground a tire moves to a neighbouring look, as one on a roof does."""
        if not (motion := self._onward(step, direction)) or index not in self._spots[step + direction]:
            return 0
        here, there = (np.array(self._spots[at][index][0]) for at in (step, step + direction))
        flow = motion.flow(here)
        return float(((there - motion(here)) * flow.conj()).real / (abs(flow) ** 2 + 0.03**2))


def _between(spots: Points, motion: Motion, share: float, so_far: Motion | None) -> tuple[Points, Points]:
    """Centres and sides, `share` of the way from one look's (the first two rows) to the next one's."""
    start, first_sides, end, last_sides = spots
    # The ground turns about a fixed point, so in a turn a box follows an arc and not a chord.
    turn, shift = motion.similarity
    part = turn**share
    steady = part * start + shift * ((part - 1) / (turn - 1) if abs(turn - 1) > 1e-6 else share)
    centres = steady + share * (end - turn * start - shift)
    if so_far is not None:
        # The odometer drifts, so it counts only where it plainly differs, and fades out at the next look.
        stray, noise = so_far(start) - steady, 0.002 + 0.03 * share * abs(end - start)
        trust = 1 - (noise / np.maximum(abs(stray), noise)) ** 2
        centres += stray * trust * min(1, 8 * abs(1 - share))
    return centres, first_sides + min(share, 1) * (last_sides - first_sides)
