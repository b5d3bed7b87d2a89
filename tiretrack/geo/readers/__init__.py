"""Readers of what drones record about their flight."""

from tiretrack.geo.readers.find import TELEMETRY_SUFFIXES, find_telemetry, read_telemetry
from tiretrack.geo.readers.subtitles import GpsOrder

__all__ = ["TELEMETRY_SUFFIXES", "GpsOrder", "find_telemetry", "read_telemetry"]
