"""Where to draw a graph's nodes, so that their distances follow the number of steps between them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

ROUNDS = 50
# Groups with no path between them lie this many steps apart, and nothing lies further.
FARTHEST = 3.0


@lru_cache(maxsize=256)
def lay_out(count: int, edges: tuple[tuple[int, int], ...]) -> list[tuple[float, float]]:
    """A point between 0 and 1 on each axis for each of `count` nodes. The same graph always gives the same points."""
    steps = _steps(count, edges)
    weights = 1 / np.maximum(steps, 1) ** 2
    np.fill_diagonal(weights, 0)
    points = _first_guess(steps)
    solver = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    # Stress majorisation. Points are complex numbers, which keeps each round to a few array operations.
    for _ in range(ROUNDS):
        apart = points[:, None] - points
        points = solver @ (weights * steps * apart / np.maximum(np.abs(apart), 1e-9)).sum(axis=1)
    # Turn the longest axis to the horizontal, since the picture is wider than it is high.
    points *= np.exp(-0.5j * np.angle((points**2).sum()))
    return list(zip(_stretched(points.real), _stretched(points.imag), strict=True))


def _steps(count: int, edges: tuple[tuple[int, int], ...]) -> NDArray[np.float64]:
    adjacent = np.zeros((count, count))
    for one, other in edges:
        adjacent[one, other] = adjacent[other, one] = 1
    steps = np.where(adjacent > 0, 1, np.where(adjacent @ adjacent > 0, 2, FARTHEST))
    np.fill_diagonal(steps, 0)
    return steps


def _first_guess(steps: NDArray[np.float64]) -> NDArray[np.complex128]:
    """Classical scaling, and a nudge that parts nodes with the same neighbours."""
    count = len(steps)
    centring = np.eye(count) - 1 / count
    _, axes = np.linalg.eigh(centring @ steps**2 @ centring)
    guess: NDArray[np.complex128] = axes[:, 0] + 1j * axes[:, 1] + 0.05 * np.exp(2.4j * np.arange(count))
    return guess


def _stretched(values: NDArray[np.float64]) -> list[float]:
    spread = np.ptp(values)
    return [float((value - values.min()) / spread) if spread > 0.01 else 0.5 for value in values]
