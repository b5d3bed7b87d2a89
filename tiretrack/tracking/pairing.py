"""Which object in one picture is which in another.

An object should move as the corners around it do. Failing that it may stand higher or lower than they,
which moves it along the line of the camera's travel and no other way. Tires in a pile are closer together
than that is certain, so each pairing must also agree with the pairings of its neighbours.
"""

import numpy as np
from numpy.typing import NDArray

from tiretrack.tracking.marks import Floats, Marks, local_offsets, nearby_offsets, smallest
from tiretrack.tracking.motion import Motion, inside, similarity_matrix
from tiretrack.tracking.sketch import Points

Pair = tuple[int, int, float]
"""A row of the first marks, a row of the second, and how sure the pairing is, from 0 to 1."""

_JITTER = 0.2
"""Of a box's centre between two views, as a share of its size."""
_PARALLAX = 0.15
"""The usual parallax of what is off the main plane, as a share of the flow."""
_OFF_PLANE = 0.1
"""The odds that an object is at another height than the corners around it."""
_LEAST = 0.003
_DOUBTFUL = 0.1
_CHOICES = 16
_NEIGHBOURS = 6


def pair(first: Marks, second: Marks, motion: Motion) -> list[Pair]:
    """One to one, the surest first."""
    if not len(first) or not len(second):
        return []
    size = first.size * motion.zoom(first.point)
    offsets = second.point - motion(first.point)[:, None]
    local = local_offsets(motion, first.point)[:, None]
    flow = (motion.flow(first.point) + first.flow * motion.similarity[0])[:, None]
    usual = np.hypot(_JITTER * size, 0.0015)[:, None]
    slack = np.sqrt(usual**2 + first.doubt[:, None] ** 2 + second.doubt**2 + abs(0.03 * second.flow) ** 2)
    alike = (first.label[:, None] == second.label) * _bell(np.log(second.size / size[:, None]), 0.35)
    raised = (offsets - local) * np.exp(-1j * np.angle(flow))
    off_plane = _bell(raised.imag, np.hypot(slack, 0.015 * abs(flow))) * np.exp(
        -np.hypot(
            raised.real / (_PARALLAX * abs(flow) + slack), raised.real**2 / (abs(flow) / 3 + slack) ** 2
        )
    )
    choices = smallest(-(alike * (off_plane + _bell(offsets - local, 2 * slack))), _CHOICES)
    offsets, slack, alike, off_plane = (
        np.take_along_axis(values, choices, 1) for values in (offsets, slack, alike, off_plane)
    )
    corners, distances, weights = (values[:, None] for values in nearby_offsets(motion, first.point))
    with_corners = _bell(offsets[..., None] - corners, np.hypot(slack[..., None], 0.02 * distances))
    fit = alike * ((with_corners * weights).sum(axis=2) + _OFF_PLANE * off_plane) / (1 + _OFF_PLANE)
    sure = fit * usual / slack * np.sqrt(first.score[:, None] * second.score[choices])
    support, agreement = _agreement(first, size, offsets, (fit > _LEAST) * second.score[choices])
    sure *= agreement
    # A pile that keeps its pattern is the same pile, even on a roof so high that no single tire is sure.
    return _one_to_one(first, sure * support / (sure * support + 1 - sure), choices, offsets)


def align(first: Marks, second: Marks, guess: Motion, doubt: float, aspect: float) -> Motion | None:
    """Shift a rough motion, which may be `doubt` out, so that the two patterns of objects coincide.

    The result's corners are the objects that then coincide. None when no object has a likely partner.
    """
    first, second = (m[np.argsort(-m.score, kind="stable")[:150]] for m in (first, second))
    first = first[inside(guess(first.point), aspect, -doubt)][:40]
    if not len(first) or not len(second):
        return None
    landed = guess(first.point)
    size = first.size * guess.zoom(first.point)
    offsets = second.point - landed[:, None]
    alike = (first.label[:, None] == second.label) * _bell(np.log(second.size / size[:, None]), 0.35)
    alike = alike * np.sqrt(first.score[:, None] * second.score)
    rows, columns = np.nonzero((abs(offsets) < 2.5 * doubt) & (alike > 0.05))
    best: tuple[float, complex, Floats] | None = None
    for row, column in list(zip(rows, columns, strict=True))[:600]:
        shift = offsets[row, column]
        slack = 0.25 * size + 0.04 * abs(landed - landed[row])
        votes = alike * _bell(offsets - shift, slack[:, None])
        worth = float(votes.max(axis=1).sum() * (0.5 + _bell(shift, doubt)))
        if best is None or worth > best[0]:
            best = worth, shift, votes
    if best is None:
        return None
    _, shift, votes = best
    agree = votes.max(axis=1) > 0.3 * votes.max()
    ends = second.point[votes.argmax(axis=1)]
    return Motion(similarity_matrix(1, shift) @ guess.matrix, first.point[agree], ends[agree], guess.far)


def _agreement(first: Marks, size: Floats, offsets: Points, weights: Floats) -> tuple[Floats, Floats]:
    """How many neighbours could move as each choice does, and that against the best choice nearby."""
    apart = abs(first.point[:, None] - first.point) / first.size[:, None]
    np.fill_diagonal(apart, 1e3)
    near = smallest(apart, _NEIGHBOURS)
    closeness = _bell(np.take_along_axis(apart, near, 1), 3) * first.score[near]
    slack = np.sqrt((0.18 * size[:, None]) ** 2 + first.doubt[:, None] ** 2 + first.doubt[near] ** 2)
    same = _bell(offsets[:, :, None, None] - offsets[near][:, None], slack[:, None, :, None])
    support = 1 + ((same * weights[near][:, None]).max(axis=3) * closeness[:, None]).sum(axis=2)
    best = np.where(weights > 0, support, 1).max(axis=1)
    around = 1 + ((best[near] - 1) * closeness).max(axis=1)
    return support, np.asarray(np.minimum(support / np.maximum(best, around)[:, None], 1) ** 3)


def _one_to_one(first: Marks, sure: Floats, choices: NDArray[np.int64], offsets: Points) -> list[Pair]:
    """The surest first. A doubtful pairing is dropped when its paired neighbours all moved otherwise."""
    rows, slots = np.nonzero(sure > _LEAST)
    pairs, taken = [], set()
    moved = np.full(len(first), np.nan, complex)
    for index in np.argsort(-sure[rows, slots], kind="stable"):
        row, slot = int(rows[index]), slots[index]
        if np.isfinite(moved[row]) or (column := int(choices[row, slot])) in taken:
            continue
        if sure[row, slot] < _DOUBTFUL:
            near = moved[np.isfinite(moved) & (abs(first.point - first.point[row]) < 3 * first.size[row])]
            slack = 0.5 * first.size[row] + first.doubt[row]
            if len(near) >= 2 and (abs(near - offsets[row, slot]) > slack).all():
                continue
        moved[row] = offsets[row, slot]
        taken.add(column)
        pairs.append((row, column, float(sure[row, slot])))
    return pairs


def _bell(distance: np.ndarray, width: np.ndarray | float) -> Floats:
    return np.asarray(np.exp(-0.5 * np.minimum(abs(distance) / width, 12) ** 2))
