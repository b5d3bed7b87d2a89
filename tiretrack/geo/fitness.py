"""Footage in which finding no tire does not mean that there is none."""

import numpy as np

from tiretrack.geo.camera import TIRE_M
from tiretrack.telemetry import Column

LEAST_TIRE_PX = 16
HORIZON_DEG = 60
"""Tilted further than this from straight down, a usual lens has the horizon in or near its view."""

_WORTH_SAYING = 0.1


def unfit_notes(span_m: Column, tilt_deg: Column, width: int) -> tuple[str, ...]:
    """From the ground width and the tilt at moments spread over the footage. Either may be NaN."""
    tilted = abs(tilt_deg) > HORIZON_DEG
    tire_px = TIRE_M * width / span_m * np.cos(np.radians(np.nan_to_num(tilt_deg)))
    small = ~tilted & (tire_px < LEAST_TIRE_PX)
    notes = []
    if tilted.mean() >= _WORTH_SAYING:
        notes.append(
            f"{_part(tilted.mean())}cannot be surveyed: the camera looks at the horizon. "
            "Tires there will be missed; fly again with the camera pointing straight down"
        )
    if small.mean() >= _WORTH_SAYING:
        usual = np.median(tire_px[small])
        notes.append(
            f"{_part(small.mean())}cannot be surveyed: it is too high, so a tire spans about {usual:.0f} px "
            f"and needs {LEAST_TIRE_PX}. Tires there will be missed; fly lower or record more pixels"
        )
    return tuple(notes)


def _part(share: float) -> str:
    return "" if share > 1 - _WORTH_SAYING else f"about {5 * round(20 * share)}% of it "
