"""report.html: one file that needs no network, and lists the tires even where scripts do not run."""

import base64
import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import xstatic.pkg.leaflet
from markupsafe import Markup

from tiretrack.report.anchors import anchors
from tiretrack.report.chips import shrunk
from tiretrack.report.coverage import coverage
from tiretrack.report.results import Entry, Results
from tiretrack.report.rows import navigation_link, printable, row

MAX_CANDIDATES = 500
PICTURE_BYTES = 17 * 10**6
"""For all chips together, which base64 makes a third larger. Past it they are made smaller."""
SCRIPTS = ("words.js", "decisions.js", "map.js", "cards.js")
UNSURVEYED = "cannot be surveyed"


def page(results: Results) -> bytes:
    doubtful = [entry for entry in results.entries if entry.candidate and entry.status == "unreviewed"]
    left_out = {id(entry) for entry in sorted(doubtful, key=lambda entry: -entry.tire.score)[MAX_CANDIDATES:]}
    entries = [entry for entry in results.entries if id(entry) not in left_out]
    covered = coverage(results.flights.values())
    tires = [row(entry) for entry in entries]
    digests = {scan.footage.name: scan.footage.digest for scan in results.scans}
    words = json.loads(_asset("words.json"))
    data = {
        "words": words,
        "tires": [_tire_data(entry, digests) for entry in entries],
        "sources": {digest: printable(source) for source, digest in digests.items()},
        "ground": covered.ground,
        "paths": covered.paths,
    }
    notes = {scan.footage.name: results.notes_on(scan) for scan in results.scans}
    leaflet = Path(xstatic.pkg.leaflet.BASE_DIR)
    has_map = bool(covered.paths or covered.ground or any(entry.tire.position for entry in entries))
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    text = environment.from_string(_asset("report.html")).render(
        results=results,
        words=words["en"],
        cards=zip(entries, tires, _pictures(entries, results), strict=True),
        navigation_link=navigation_link,
        kinds=[scan.footage.kind for scan in results.scans],
        area_m2=covered.area_m2,
        unsurveyed=[name for name, said in notes.items() if any(UNSURVEYED in note.lower() for note in said)],
        notes={name: said for name, said in notes.items() if said},
        left_out=len(left_out),
        has_map=has_map,
        data=data,
        leaflet_css=Markup((leaflet / "leaflet.css").read_text("utf-8")) if has_map else "",
        leaflet_js=Markup((leaflet / "leaflet.js").read_text("utf-8").rsplit("//# source", 1)[0])
        if has_map
        else "",
        css=Markup(_asset("report.css")),
        script=Markup("\n".join(map(_asset, SCRIPTS))),
    )
    return printable(text).encode()


def _asset(name: str) -> str:
    return files("tiretrack.report").joinpath("assets", name).read_text("utf-8")


def _tire_data(entry: Entry, digests: dict[str, str]) -> dict[str, Any]:
    tire = row(entry)
    return {
        "number": entry.number,
        "score": tire["score"],
        "views": tire["views"],
        "place": [tire["latitude"], tire["longitude"]] if entry.tire.position else None,
        "error": tire["error_m"],
        "candidate": bool(entry.candidate),
        "applied": {"status": entry.status, "at": entry.decided_at},
        "anchors": [asdict(anchor) for anchor in anchors(entry.tire, digests)],
    }


def _pictures(entries: Sequence[Entry], results: Results) -> list[str]:
    """The chip of each tire's best view, in base64; empty when the cache has none."""
    looks = {scan.footage.name: {look.frame: look for look in scan.looks} for scan in results.scans}
    views = [entry.tire.best for entry in entries]
    chips = [looks[view.source][view.frame].chips.get(view.row, b"") for view in views]
    if (total := sum(map(len, chips))) > PICTURE_BYTES:
        scale = max(0.4, math.sqrt(PICTURE_BYTES / total))
        chips = [chip and shrunk(chip, scale) for chip in chips]
    return [base64.b64encode(chip).decode() for chip in chips]
