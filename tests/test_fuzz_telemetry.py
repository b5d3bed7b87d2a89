"""Whatever a subtitle file, flight log or review holds, the result is sound or an error that names it."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import AIRDATA, CUES, LITCHI, log, subtitles

from tiretrack.errors import TiretrackError
from tiretrack.geo.readers.logs import parse_log
from tiretrack.geo.readers.subtitles import parse_subtitles
from tiretrack.report.decisions import parse_decisions

pytestmark = pytest.mark.filterwarnings("error")
seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 150))
)
FILE = Path("fuzzed")
SPLINTERS = st.sampled_from(
    [
        *'\n\r\0,;.:()[]{}"-0é٣',
        "",
        "-->",
        "nan",
        "inf",
        "1e308",
        "-1e308",
        "9" * 400,
        "null",
        "0001-01-01",
        "\\ud800",
    ]
) | st.text(max_size=4)
DECISION = {
    "source": "a.mp4",
    "digest": "ab",
    "frame": 30,
    "box": [1, 2, 3.5, 4],
    "status": "rejected",
    "at": 5,
}


@st.composite
def damaged(draw, *texts):
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(1, 5))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(SPLINTERS) + text[start + draw(st.sampled_from([0, 1, 3, 8, 60, 9999])) :]
    return text


def parsed(parse, content):
    try:
        return parse(content, FILE)
    except TiretrackError as error:
        assert str(error).startswith("fuzzed") and len(str(error)) < 400
        return None


def assert_sound(fixes):
    assert len(fixes.time_s) and (np.diff(fixes.time_s) > 0).all()
    assert (abs(fixes.latitude) <= 90).all() and (abs(fixes.longitude) <= 180).all()
    assert not np.isinf([fixes.height_m, fixes.yaw_deg, fixes.pitch_deg, fixes.fov_deg]).any()


@seeded
@given(damaged(*(subtitles(cue, cue) for cue in CUES.values())))
def test_damaged_subtitles(text):
    if result := parsed(parse_subtitles, text.encode()):
        assert_sound(result.telemetry)


@pytest.mark.parametrize("drone", CUES)
def test_subtitles_cut_anywhere_give_no_wrong_fix(drone):
    data = subtitles(CUES[drone]).encode()
    results = filter(None, (parsed(parse_subtitles, data[:length]) for length in range(len(data) + 1)))
    fixes = [result.telemetry for result in results]
    assert {(fix.latitude[0], fix.longitude[0]) for fix in fixes} == {(-22.9002, -43.2001)}
    assert all(fix.height_m[0] == 40.1 or np.isnan(fix.height_m[0]) for fix in fixes)


@seeded
@given(damaged(*(log(3, [(0.5, 1), (2.5, 3)], header) for header in (LITCHI, AIRDATA))))
def test_damaged_logs(text):
    if result := parsed(parse_log, text):
        assert_sound(result.telemetry)
        assert all(np.isfinite([run.start_s, run.duration_s]).all() for run in result.recordings)


def test_a_log_cut_anywhere_gives_no_wrong_fix():
    text = "time(millisecond),latitude,longitude,altitude(m),speed(mps)\n"
    text += "".join(f"{time},-22.9002,-43.2001,40.1,0\n" for time in (1000, 1100, 1200))
    results = filter(None, (parsed(parse_log, text[:length]) for length in range(len(text) + 1)))
    fixes = np.hstack([[r.telemetry.latitude, r.telemetry.longitude, r.telemetry.height_m] for r in results])
    assert np.unique(fixes, axis=1).T.tolist() == [[-22.9002, -43.2001, 40.1]]


@seeded
@given(
    damaged(json.dumps({"format": 1, "decisions": [DECISION] * 2}))
    | st.builds(
        lambda key, value: json.dumps({"format": 1, "decisions": [{**DECISION, key: value}]}),
        st.sampled_from(list(DECISION)),
        st.recursive(st.none() | st.floats() | st.integers() | SPLINTERS, st.lists, max_leaves=5),
    )
)
def test_damaged_reviews(text):
    for decision in parsed(parse_decisions, text) or ():
        assert decision.frame >= 0 and np.isfinite(decision.box).all()
        assert decision.status in ("unreviewed", "confirmed", "rejected", "collected")
