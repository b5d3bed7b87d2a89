"""The ground that each input covered, and what its user should know about that."""

import numpy as np

from tiretrack.geo.camera import Optics
from tiretrack.geo.earth import Site
from tiretrack.geo.fitness import unfit_notes
from tiretrack.geo.poses import Poses
from tiretrack.geo.stations import Stations
from tiretrack.scans import Scan
from tiretrack.tires import Flight, LatLon

_FURTHEST = 3
"""A tilted camera's footprint is cut this many heights away."""
_MOST = 0.5
_WRONG_HEIGHT = 1.6


def flight(scan: Scan, rows: range, site: Site, stations: Stations, poses: Poses, optics: Optics) -> Flight:
    """`rows` are the scan's shots."""
    half = scan.footage.height / scan.footage.width / 2
    corners = np.array([-0.5 - 1j * half, 0.5 - 1j * half, 0.5 + 1j * half, -0.5 + 1j * half])
    footprints = []
    for row in rows:
        if poses.placed[row] and poses.facing[row]:
            level = stations.levelled(row, corners)
            level *= np.minimum(1, _FURTHEST * stations.focal(row) / abs(level))
            footprints.append(_degrees(site, poses.centre[row] + poses.frame[row] * level))
    path = np.where(poses.placed[rows], poses.centre[rows], stations.gps[rows])
    span = np.where(poses.fitted[rows], abs(poses.frame[rows]), stations.span_m[rows])
    notes = (
        *unfit_notes(span, stations.tilt_deg[rows], scan.footage.width),
        *_position_notes(scan, rows, stations, poses),
        *_height_notes(span / stations.span_m[rows], optics),
    )
    return Flight(_degrees(site, path[np.isfinite(path)]), tuple(footprints), notes)


def _degrees(site: Site, places: np.ndarray) -> tuple[LatLon, ...]:
    return tuple((latitude, longitude) for latitude, longitude in site.degrees(places).round(7).tolist())


def _position_notes(scan: Scan, rows: range, stations: Stations, poses: Poses) -> list[str]:
    placed, fixed = poses.placed[rows], np.isfinite(stations.gps[rows])
    if scan.telemetry is None and not placed.any():
        remedy = "; keep the drone's .SRT file beside it, or give --telemetry"
        return ["no positions: it has no GPS" + (remedy if scan.footage.kind == "video" else "")]
    notes = []
    if (~placed & ~fixed).any():
        notes.append(f"no positions for {(~placed & ~fixed).mean():.0%} of it: the GPS has no fix there")
    if (~placed & fixed & np.isnan(stations.span_m[rows]) & stations.level[rows]).any():
        notes.append(
            "no positions: there is no height, and too little motion to fit the scale; give --altitude"
        )
    if (placed & ~poses.facing[rows]).mean() >= _MOST:
        notes.append(
            "positions are the drone's own, so error_m is large: there is no heading, "
            "and too little overlap or motion to fit one"
        )
    elif (placed & ~poses.fitted[rows]).mean() >= _MOST:
        notes.append("no overlap or motion confirms the heading tag, so error_m allows for its being wrong")
    return notes


def _height_notes(ratios: np.ndarray, optics: Optics) -> list[str]:
    """The ratios are of the fitted ground scale to the one that the stated height gives."""
    if np.isnan(ratios).all() or 1 / _WRONG_HEIGHT < (ratio := np.nanmedian(ratios)) < _WRONG_HEIGHT:
        return []
    stated = "its logged height" if optics.altitude_m is None else "--altitude"
    return [
        f"the ground is {ratio:.1f} times as far as {stated} says; positions follow the GPS track instead"
    ]
