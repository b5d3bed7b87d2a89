"""From the scans of a run to its tires: track, align the passes, merge, judge and locate."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from tiretrack.boxes import as_boxes
from tiretrack.geo.camera import NO_OPTICS, Optics
from tiretrack.geo.earth import Site
from tiretrack.geo.flights import flight
from tiretrack.geo.locate import locate, size_belief
from tiretrack.geo.passes import join_passes
from tiretrack.geo.poses import Poses
from tiretrack.geo.stations import Stations
from tiretrack.scans import Scan
from tiretrack.tires import CANDIDATE_SHARE, Flight, Position, Survey, Tire, View
from tiretrack.tracking.marks import is_cut
from tiretrack.tracking.merging import Merger, judge
from tiretrack.tracking.motion import Motion
from tiretrack.tracking.tracks import Shot, Track, follow

_SITE_M = 100_000
"""Within this distance one flat map serves."""


def survey(
    scans: Sequence[Scan], classes: Sequence[str], threshold: float, optics: Optics = NO_OPTICS
) -> Survey:
    """Each physical object once. The same scans in the same order always give the same result."""
    tires: list[Tire] = []
    least = threshold * CANDIDATE_SHARE
    flights = {scan.footage.name: Flight((), (), ()) for scan in scans}
    for site, local in _sites([scan for scan in scans if scan.looks]):
        shots, objects, stations, poses = _track(local, site, optics, least)
        tires += _tires(objects, shots, site, stations, poses, classes, least)
        for scan, end in zip(local, accumulate(len(scan.looks) for scan in local), strict=True):
            rows = range(end - len(scan.looks), end)
            flights[scan.footage.name] = flight(scan, rows, site, stations, poses, optics)
    order = {name: index for index, name in enumerate(flights)}
    tires.sort(key=lambda tire: (order[tire.views[0].source], tire.views[0].frame, tire.views[0].row))
    return Survey(tuple(tires), flights)


def _sites(scans: Sequence[Scan]) -> list[tuple[Site, list[Scan]]]:
    """The scans of each town. One with no GPS goes with the scan before it."""
    sites: dict[Site, list[Scan]] = {}
    starts = [(s.telemetry.latitude[0], s.telemetry.longitude[0]) for s in scans if s.telemetry]
    site = Site(*starts[0]) if starts else Site(0, 0)
    for scan in scans:
        if scan.telemetry:
            start = scan.telemetry.latitude[0], scan.telemetry.longitude[0]
            site = next((known for known in sites if abs(known.metres(*start)[0]) < _SITE_M), Site(*start))
        sites.setdefault(site, []).append(scan)
    return list(sites.items())


def _track(
    scans: Sequence[Scan], site: Site, optics: Optics, least: float
) -> tuple[list[Shot], list[Track], Stations, Poses]:
    tagged = Stations.read(scans, site, optics)

    def believable(index: int, motion: Motion) -> bool:
        return tagged.allows(index - 1, index, motion)

    shots, tracks = follow([(scan.footage, look) for scan in scans for look in scan.looks], believable)
    stations = tagged.with_tilts(shots)
    merger = Merger(shots, tracks)
    poses = join_passes(shots, stations, merger, least)
    return shots, merger.objects(least), stations, poses


def _tires(
    objects: Sequence[Track],
    shots: Sequence[Shot],
    site: Site,
    stations: Stations,
    poses: Poses,
    classes: Sequence[str],
    least: float,
) -> Iterator[Tire]:
    for track in objects:
        score = judge(track, shots)
        if score < least:
            continue
        views = {shot: _view(shots[shot], row) for shot, row in track.views.items()}
        whole = [shot for shot, view in views.items() if not _is_cut(view, shots[shot])]
        best = max([s for s in whole if views[s].score >= least] or views, key=lambda shot: views[shot].score)
        label = classes[shots[best].seen.label[track.views[best]]]
        marks = ((shot, shots[shot].seen, track.views[shot]) for shot in whole or views)
        found = locate(
            {shot: (seen.point[row], seen.size[row]) for shot, seen, row in marks}, stations, poses
        )
        if label == "tire":
            score *= size_belief(found.size_m)
        position = None
        if found.place is not None:
            latitude, longitude = site.degrees(found.place)[0].round(7).tolist()
            position = Position(latitude, longitude, float(np.ceil(10 * found.error_m) / 10))
        if score >= least:
            yield Tire(label, score, tuple(views.values()), views[best], position)


def _view(shot: Shot, row: int) -> View:
    look, (x1, y1, x2, y2) = shot.look, shot.look.detections.boxes[row].tolist()
    score = float(look.detections.scores[row])
    return View(shot.footage.name, look.frame, look.time_s, row, (x1, y1, x2, y2), score)


def _is_cut(view: View, shot: Shot) -> bool:
    return bool(is_cut(as_boxes(view.box), shot.footage.width, shot.footage.height).any())
