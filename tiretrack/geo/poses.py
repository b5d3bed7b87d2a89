"""Lay every picture on the ground, with a heading and scale fitted to its motion against the GPS track."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tiretrack.geo.adjust import adjust
from tiretrack.geo.earth import Metres
from tiretrack.geo.stations import Link, Stations
from tiretrack.telemetry import Column
from tiretrack.tracking.motion import fit_similarity

_USABLE = 0.35
"""A fit whose heading is less sure than this, in radians, says nothing."""
_TAG = 0.07
"""The error of a compass that is not simply wrong, in radians."""
_BEST = 0.025
"""No heading or scale is surer than this: lenses bend, and clocks differ."""


@dataclass(frozen=True)
class Poses:
    """One row for each shot. Its levelled picture lies on the ground as `centre + frame * point`."""

    block: NDArray[np.int64]
    """Shots that links connect share a block."""
    centre: Metres
    frame: Metres
    placed: NDArray[np.bool_]
    """Otherwise the centre and frame are in the block's own units, and hold only within it."""
    fitted: NDArray[np.bool_]
    """The heading and scale come from the GPS track."""
    facing: NDArray[np.bool_]
    """There is a heading. When not fitted, it is a tag that nothing confirms."""
    centre_doubt_m: Column
    frame_doubt: Column
    """As a share of the distance from the centre."""

    @cached_property
    def realm(self) -> NDArray[np.int64]:
        """Poses can be compared within a realm: -1 for all shots on the map, else their block."""
        return np.where(self.placed & self.facing, -1, self.block)


def lay_out(stations: Stations, links: Sequence[Link]) -> Poses:
    count = len(stations.gps)
    poses = Poses(
        np.zeros(count, np.int64),
        np.zeros(count, complex),
        np.ones(count, complex),
        placed=np.zeros(count, bool),
        fitted=np.zeros(count, bool),
        facing=np.zeros(count, bool),
        centre_doubt_m=stations.gps_doubt_m.copy(),
        frame_doubt=np.zeros(count),
    )
    level = stations.level
    for rows, own in _blocks(poses, [link for link in links if level[link.first] and level[link.second]]):
        if level[rows[0]] and np.isfinite(stations.gps[rows]).any():
            _place(poses, stations, rows, own)
    return poses


def _blocks(poses: Poses, links: Sequence[Link]) -> Iterator[tuple[NDArray[np.int64], list[Link]]]:
    """Each block's shots and links, once its pictures have been chained together in its first one's units."""
    touching: list[list[Link]] = [[] for _ in poses.block]
    for link in links:
        touching[link.first].append(link)
        touching[link.second].append(link)
    reached = np.zeros(len(touching), bool)
    for root in range(len(touching)):
        if reached[root]:
            continue
        reached[root], rows, queue = True, [], deque([root])
        while queue:
            rows.append(here := queue.popleft())
            for link in touching[here]:
                forward = link.first == here
                there = link.second if forward else link.first
                if not reached[there]:
                    ours, theirs = (link.start, link.end) if forward else (link.end, link.start)
                    poses.frame[there] = poses.frame[here] * link.turn ** (-1 if forward else 1)
                    shared = poses.centre[here] + poses.frame[here] * ours
                    poses.centre[there] = shared - poses.frame[there] * theirs
                    reached[there] = True
                    queue.append(there)
        rows.sort()
        poses.block[rows] = root
        yield np.array(rows), [link for row in rows for link in touching[row] if link.first == row]


def _place(poses: Poses, stations: Stations, rows: NDArray[np.int64], links: list[Link]) -> None:
    gps, centre, frame = stations.gps[rows], poses.centre[rows], poses.frame[rows]
    fixed = np.isfinite(gps)
    doubt = _fit_doubt(gps[fixed], centre[fixed] / frame[0], stations.step_m[rows].max())
    if doubt < _USABLE:
        within = {row: index for index, row in enumerate(rows.tolist())}
        own = [replace(link, first=within[link.first], second=within[link.second]) for link in links]
        paces = abs(np.diff(gps[fixed])).sum() / abs(np.diff(centre[fixed]) / frame[fixed][1:]).sum()
        centre, frame = adjust(own, gps, stations.gps_doubt_m[rows], float(paces))
    correction, poses.frame_doubt[rows], poses.facing[rows] = _by_tags(stations, rows, frame, doubt)
    if np.isnan(correction):
        return
    middle = centre[fixed].mean()
    centre = (centre - middle) * correction + (middle if doubt < _USABLE else gps[fixed].mean())
    poses.placed[rows], poses.fitted[rows] = True, doubt < _USABLE
    poses.frame[rows] = frame * correction
    if poses.facing[rows[0]]:
        poses.centre[rows] = centre
        poses.centre_doubt_m[rows] = _centre_doubt(centre, gps, stations.gps_doubt_m[rows])
    else:
        poses.centre[rows], poses.placed[rows] = np.nan_to_num(gps), fixed


def _fit_doubt(gps: Metres, chained: Metres, step_m: float) -> float:
    """How far out a heading fitted to this track may be. Nearby fixes share much of their error."""
    spread = float(np.std(gps))
    if np.std(chained) < 0.02 or spread < max(step_m / 2, 0.5):
        return np.inf
    head = slice(0, 200)
    turn, shift = fit_similarity(chained[head], gps[head])
    misfit = np.std(turn * chained[head] + shift - gps[head]) / np.sqrt(min(len(gps), 4))
    return float(np.sqrt(0.7**2 + (0.2 * step_m) ** 2 + min(misfit, 5) ** 2) / spread)


def _by_tags(
    stations: Stations, rows: NDArray[np.int64], frame: Metres, doubt: float
) -> tuple[complex, float, bool]:
    """What the heights and the yaw tags do to a block's frames, how sure that is, and if it has a heading.

    Where there is a fit, a tag counts only if it agrees with it.
    """
    turns = stations.heading[rows] * abs(frame) / frame
    scales = np.log(stations.span_m[rows] / abs(frame))
    turns, scales = turns[np.isfinite(turns)], scales[np.isfinite(scales)]
    scale_doubt = 0.08 if stations.fov_known[rows].all() else 0.12
    if doubt >= _USABLE:
        scale = np.exp(np.median(scales)) if len(scales) else np.nan
        facing = len(turns) > 0 and abs(turns.mean()) > 0.9
        return scale * (np.exp(1j * np.angle(turns.mean())) if facing else 1), scale_doubt, facing
    correction, variance = 0j, 0.0
    for axis, offsets, tag_doubt in ((1, scales, scale_doubt), (1j, np.angle(turns), _TAG)):
        agreeing = offsets[abs(offsets) < 2.5 * np.hypot(doubt, tag_doubt)]
        trust = doubt**2 / (doubt**2 + tag_doubt**2) if len(agreeing) else 0
        correction += axis * trust * np.median(agreeing) if len(agreeing) else 0
        variance += doubt**2 * (1 - trust)
    return np.exp(correction), float(np.sqrt(variance + _BEST**2)), True


def _centre_doubt(centre: Metres, gps: Metres, gps_doubt_m: Column) -> Column:
    """It grows where the fit and the GPS part ways, and with the distance flown since the last fix."""
    fixed = np.flatnonzero(np.isfinite(gps))
    squared = np.pad(np.minimum(abs(centre - gps)[fixed], 50) ** 2, 4, mode="edge")
    misfit = np.interp(np.arange(len(gps)), fixed, np.convolve(squared, np.ones(9) / 9, "valid"))
    flown = np.concatenate([[0], np.cumsum(abs(np.diff(centre)))])
    after = np.searchsorted(fixed, np.arange(len(gps)))
    blind = abs(flown - flown[fixed[np.clip([after - 1, after], 0, len(fixed) - 1)]]).min(axis=0)
    return np.asarray(np.sqrt(np.maximum(gps_doubt_m**2, misfit) + (0.1 * blind) ** 2))
