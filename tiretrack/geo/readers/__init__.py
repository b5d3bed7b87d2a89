"""Readers of what drones record about their flight."""

from tiretrack.geo.readers.find import find_telemetry, read_telemetry
from tiretrack.geo.readers.subtitles import GpsOrder

__all__ = ["GpsOrder", "find_telemetry", "read_telemetry"]
