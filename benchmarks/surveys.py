"""Does each tire of a rendered survey flight come out once, and in its place?

    python benchmarks/surveys.py [--model mobile | --simulated] [--botsort] [--seeds 1 2 3] [--width 1920]

Each flight is filmed at one frame a second, which is what `--every 30` examines of a 30 fps video.
`--botsort` needs the `trackers` package.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import add
from pathlib import Path

import numpy as np
from survey_flights import Tally, lines, simulate, survey_flight, tally

from tiretrack.boxes import Image
from tiretrack.geo.camera import NO_OPTICS
from tiretrack.geo.guide import Guide
from tiretrack.geo.survey import survey
from tiretrack.media.video import Video
from tiretrack.models import registry
from tiretrack.pipeline import detect
from tiretrack.runs.probing import footage_of
from tiretrack.scans import Look, Scan
from tiretrack.synth.flight import Camera, RenderedFlight
from tiretrack.tires import Tire
from tiretrack.tracking.sketch import sketch

HELD_OUT = (101, 102, 103, 104, 105)
"""Nothing may be tuned on these flights."""


def reported(scan: Scan, threshold: float) -> list[Tire]:
    return [tire for tire in survey([scan], ["tire"], threshold).tires if tire.score >= threshold]


def simulated_scan(flight: RenderedFlight, video: Video, images: Sequence[Image], seed: int) -> Scan:
    rng = np.random.default_rng(seed)
    looks = [
        Look(frame, frame, simulate(flight.truth(frame)[1], flight.camera, rng), sketch(image), {})
        for frame, image in enumerate(images)
    ]
    return Scan(footage_of(video, video.path.name), looks, flight.telemetry())


def tracking_seconds(scan: Scan, images: Sequence[Image], threshold: float) -> float:
    """The processor time of all that `detect` does for tracking and locating, done again on its own."""
    start, guide = time.process_time(), Guide(scan.footage, scan.telemetry, NO_OPTICS)
    for before, look, image in zip([None, *scan.looks], scan.looks, images, strict=False):
        sketch(image)
        guide.cm_per_px(look, before)
    reported(scan, threshold)
    return time.process_time() - start


def botsort_counts(looks: Sequence[Look], images: Sequence[Image], threshold: float) -> dict[str, int]:
    """How many tracks BoT-SORT makes as it comes, and set up for this footage in two ways."""
    from supervision import Detections
    from trackers import CMC, BoTSORTTracker, CMCConfig

    ours = {"track_activation_threshold": threshold, "high_conf_det_threshold": threshold}
    far = BoTSORTTracker(**ours)
    far.cmc = CMC(CMCConfig(method="sift", max_spatial_distance_frac=1))
    trackers = {
        "as it comes": BoTSORTTracker(),
        "our threshold": BoTSORTTracker(**ours),
        "our threshold, SIFT with no limit on motion": far,
    }
    numbers = defaultdict(set)
    for (name, tracker), look in product(trackers.items(), looks):
        boxes = Detections(look.detections.boxes, confidence=look.detections.scores)
        numbers[name].update(tracker.update(boxes, images[look.frame][..., ::-1].copy()).tracker_id)
    return {name: len(found - {-1}) for name, found in numbers.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="mobile")
    parser.add_argument("--simulated", action="store_true", help="noisy true boxes in place of a detector")
    parser.add_argument("--botsort", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="+", default=HELD_OUT)
    parser.add_argument("--width", type=int, default=1920)
    options = parser.parse_args()
    threshold = 0.5 if options.simulated else registry.describe(options.model).threshold
    camera = Camera(options.width, options.width * 9 // 16, fps=1, barrel=0.03)
    tallies: dict[str, list[Tally]] = defaultdict(list)
    miscounts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for seed in options.seeds:
        flight = survey_flight(seed, camera)
        with tempfile.TemporaryDirectory() as folder:
            flight.write(path := Path(folder, "flight.mp4"), crf=23, preset="superfast")
            with Video(path) as video:
                images = [frame.image for frame in video.frames(range(video.frame_count))]
                if options.simulated:
                    scan = simulated_scan(flight, video, images, seed)
            if not options.simulated:
                start = time.process_time()
                [scan] = detect(
                    path, model=options.model, every=1, out=Path(folder, "out"), video=False
                ).scans
                whole, part = time.process_time() - start, tracking_seconds(scan, images, threshold)
                print(
                    f"detect took {whole:.1f} s of processor time for {len(images)} frames. "
                    f"Tracking and locating, {part:.2f} s, add {part / (whole - part):.0%}"
                )
            parts = [("whole flights", scan)] + [
                ("single lines, no telemetry", replace(scan, looks=scan.looks[n[0] : n.stop], telemetry=None))
                for n in lines(flight)
            ]
            for kind, one in parts:
                result = tally(flight, [look.frame for look in one.looks], reported(one, threshold))
                tallies[kind].append(result)
                peers = botsort_counts(one.looks, images, threshold) if options.botsort else {}
                counts = {"tiretrack": result.reported} | {f"BoT-SORT, {n}": c for n, c in peers.items()}
                for name, count in counts.items():
                    miscounts[kind][name] += abs(count - result.true)
        print(f"flight {seed}: {tallies['whole flights'][-1]}", flush=True)
    for kind, results in tallies.items():
        print(f"\n{len(results)} {kind}: {(total := reduce(add, results))}")
        for name, miscount in miscounts[kind].items():
            print(f"  count error {miscount / total.true:6.1%}  {name}")


if __name__ == "__main__":
    main()
