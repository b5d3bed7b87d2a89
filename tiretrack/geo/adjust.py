"""Fit a block of linked pictures to its GPS track by least squares.

A levelled picture lies on the ground as `centre + frame * point`, in complex numbers: `frame` holds its
heading and its width in metres. Links and fixes are then linear in the unknowns.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tiretrack.geo.earth import Metres
from tiretrack.geo.stations import Link
from tiretrack.telemetry import Column

_ROUNDS = 4


def adjust(links: Sequence[Link], gps: Metres, gps_doubt_m: Column, span_m: float) -> tuple[Metres, Metres]:
    """The centre and frame of each picture. `span_m` is a rough width, and fixes may be NaN."""
    from scipy import sparse

    count, fixed = len(gps), np.flatnonzero(np.isfinite(gps))
    first, second, start, end, turn = (
        np.array([getattr(link, name) for link in links])
        for name in ("first", "second", "start", "end", "turn")
    )

    def term(columns: np.ndarray, factors: np.ndarray | float) -> sparse.csr_array:
        values = np.broadcast_to(factors, len(columns)).astype(complex)
        return sparse.csr_array((values, (np.arange(len(columns)), columns)), (len(columns), 2 * count))

    same_ground = term(first, 1) + term(count + first, start) - term(second, 1) - term(count + second, end)
    same_frame = term(count + first, 1) - term(count + second, turn)
    equations = sparse.vstack([same_ground, same_frame, term(fixed, 1)]).tocsr()
    origin = gps[fixed].mean()
    wanted = np.concatenate([np.zeros(2 * len(links)), gps[fixed] - origin])

    # Roofs and trees change how far the picture seems to move, and slopes its scale, but neither changes
    # the direction or the turn. So once directions are known, each link is trusted more across than along.
    flow = end - turn / abs(turn) * start
    moved = np.sqrt(abs(flow) + 0.02 * abs(np.angle(turn))) + 0.01
    # Fixes that are close together share their error, so together they count as few.
    crowd = np.sqrt(np.maximum(1, 0.1 / _pace(count, second, abs(flow))))
    fix = (gps_doubt_m * crowd)[fixed]
    along = across = np.concatenate([0.015 * moved * span_m, 0.02 * moved * span_m, fix])
    direction = np.ones(len(wanted), complex)
    for _ in range(_ROUNDS):
        turned = sparse.diags_array(direction.conj()) @ equations
        unknowns = _least_squares(turned, direction.conj() * wanted, along, across)
        frame = unknowns[count:]
        width = moved * np.maximum(abs(frame[second]), 0.2 * span_m)
        direction = np.exp(1j * np.angle(np.concatenate([frame[second] * flow, frame[first], fix])))
        along = np.concatenate([0.025 * width, 0.025 * width, fix])
        across = np.concatenate([0.008 * width, 0.012 * width, fix])
        error = (equations @ unknowns - wanted) * direction.conj()
        outlying = np.sqrt(1 + ((error.real / along) ** 2 + (error.imag / across) ** 2) / 9)
        along, across = along * outlying, across * outlying
    return unknowns[:count] + origin, frame


def _least_squares(equations: Any, wanted: Metres, real_doubt: Column, imaginary_doubt: Column) -> Metres:
    """Complex equations whose two parts are trusted differently."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    weights = 1 / np.concatenate([real_doubt, imaginary_doubt])
    real = sparse.diags_array(weights) @ sparse.block_array(
        [[equations.real, -equations.imag], [equations.imag, equations.real]], format="csr"
    )
    # Told that the matrix is symmetric, the solver needs a fraction of the memory for a whole town.
    factors = splu((real.T @ real).tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    halves = factors.solve(real.T @ (weights * np.concatenate([wanted.real, wanted.imag]))).reshape(2, -1)
    return np.asarray(halves[0] + 1j * halves[1])


def _pace(count: int, second: np.ndarray, moved: Column) -> Column:
    """How far each picture is from the nearest earlier one, in widths."""
    pace = np.full(count, 1.0)
    np.minimum.at(pace, second, np.maximum(moved, 1e-3))
    return pace
