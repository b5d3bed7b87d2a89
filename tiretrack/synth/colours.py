"""Random albedos of everyday materials, in linear RGB."""

import colorsys

import numpy as np
from numpy.random import Generator

from tiretrack.synth.solids import Floats, floats, log_uniform


def grey(rng: Generator, low: float, high: float) -> Floats:
    warmth = rng.normal(0, 0.07)
    return floats(log_uniform(rng, low, high) * np.exp([warmth, rng.normal(0, 0.02), -warmth]))


def earth(rng: Generator) -> Floats:
    redness = rng.uniform(0.1, 0.75)
    return floats(log_uniform(rng, 0.08, 0.4) * np.exp([0.4 * redness, -0.25 * redness, -redness]))


def leaf(rng: Generator) -> Floats:
    return floats(log_uniform(rng, 0.06, 0.3) * np.array([rng.uniform(0.35, 0.9), 1, rng.uniform(0.1, 0.4)]))


def paint(rng: Generator) -> Floats:
    hue = rng.normal(0.6, 0.03) if rng.random() < 0.35 else rng.random()
    return floats(
        np.array(colorsys.hsv_to_rgb(hue % 1, rng.uniform(0.35, 0.85), rng.uniform(0.4, 0.9))) ** 2.2
    )


def plastic(rng: Generator) -> Floats:
    choices = [grey(rng, 0.015, 0.07), grey(rng, 0.07, 0.4), grey(rng, 0.4, 0.9), paint(rng), earth(rng)]
    return choices[rng.choice(5, p=[0.27, 0.18, 0.17, 0.26, 0.12])]


def water(rng: Generator) -> Floats:
    """Black, green with algae, muddy, or mirroring the sky."""
    sky = floats(grey(rng, 0.1, 0.7) * np.array([0.85, 1, 1.2]))
    return [grey(rng, 0.005, 0.03), leaf(rng) * 0.3, earth(rng) * 0.5, sky][rng.integers(4)]
