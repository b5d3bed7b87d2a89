"""Makes one score of what the networks say of a find, and of its shape, size and neighbours."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tiretrack.boxes import Detections, intersections, iou, sizes
from tiretrack.models import windows
from tiretrack.models.scores import sigmoid
from tiretrack.models.second_look import Opinion

Prior = Callable[[Detections], Detections]

DOUBTFUL_PX, DOUBT = 15, 5
"""Under this size, at the network's scale, look-alikes far outnumber tires: the odds fall by this power."""
OBLONG, OBLONG_SHARE = (1.25, 1.6), 0.7
"""Over these aspects the close-up's share rises to this, as the look hardly knows an upright tire."""
TOUCHING, SAME_IOU = 1.25, 0.5
"""Finds touch if squares of this many times their size meet, unless they may be the same object."""
SURE = (0.62, 0.77)
"""Over these scores a find comes to vouch for those that it touches."""
VOUCHED_LOGIT, MOST_LIFT = 1.4, 2
"""The look's logit is then raised to the first, but by no more than the second, so a firm no stands."""
SHAPELESS = (-1.8, -0.8)
"""Over these logits of its close-up, a find goes from getting none of that lift to all of it."""


def doubted(found: Detections, scale: float | None) -> Detections:
    """With the scale of the search, small finds are doubted."""
    if scale is None:
        return found
    factor = np.minimum(1, sizes(found.boxes).max(axis=1, initial=0) * scale / DOUBTFUL_PX) ** DOUBT
    scores = found.scores * factor / (found.scores * factor + 1 - found.scores + 1e-9)
    return replace(found, scores=scores.astype(np.float32))


def _vouched(found: Detections) -> NDArray[np.float64]:
    """From 0 to 1 for each find, by the sure ones of its class that it touches."""
    sure = found[found.scores > SURE[0]]
    touching = intersections(*(windows.around(each.boxes, TOUCHING) for each in (found, sure))) > 0
    touching &= (iou(found.boxes, sure.boxes) < SAME_IOU) & (found.labels[:, None] == sure.labels)
    return np.minimum(1, touching @ np.interp(sure.scores, SURE, (0, 1)))


def verdicts(found: Detections, logits: np.ndarray, opinion: Opinion, share: float) -> Detections:
    """From the detector's scores, and the logits of the look and of the close-up, which has this share.

    The look knows rubber by a fine texture that shade and compression wipe out, while the close-up goes
    by shape. In a pile, a sure neighbour shows what the things are made of.
    """
    looked, close = logits.T
    sides = sizes(found.boxes).clip(1)
    shares = np.interp(sides.max(axis=1) / sides.min(axis=1), OBLONG, (share, OBLONG_SHARE))

    def joined(looked: np.ndarray) -> Detections:
        weighed = opinion.weighed(looked, found.scores)
        return replace(found, scores=sigmoid((1 - shares) * weighed + shares * close))

    lift = (VOUCHED_LOGIT - looked).clip(0, MOST_LIFT) * np.interp(close, SHAPELESS, (0, 1))
    return joined(looked + lift * _vouched(joined(looked)))
