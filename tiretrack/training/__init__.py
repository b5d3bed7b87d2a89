"""Trains the detectors and the localizer."""
