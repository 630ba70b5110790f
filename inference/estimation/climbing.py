"""Maximise a function of a box from its values alone, which it gives for many points at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize

from gwodds.inference.weights import Floats

type Heights = Callable[[Floats], Floats]  # [point, column] to [point]; minus infinity where there is none
type Allowed = Callable[[Floats], NDArray[np.bool_]]

_STEP = 3e-3  # of a peak's width, for differences
_SETTLED = 1e-5  # the gain of a whole round, in log density
_ROUNDS = 8
_HALVINGS = 40


def climb(
    heights: Heights, point: Floats, lower: Floats, upper: Floats, allowed: Allowed | None = None
) -> tuple[Floats, float, bool]:
    """The top of the peak that `point` is on, its height, and whether the climb had stopped gaining.

    With `allowed`, it keeps to a region that holds `point`. `heights` should go on smoothly beyond it.
    """
    best, top = point, float(heights(point[None])[0])
    if not len(point):
        return best, top, True
    width = 1e-3 * np.where(point != 0, np.abs(point), 1.0)

    def tracked(points: Floats) -> Floats:
        nonlocal best, top
        found = heights(points)
        counted = np.where(allowed(points), found, -np.inf) if allowed else found
        if counted.max() > top:
            best, top = points[counted.argmax()], float(counted.max())
        return found

    def room(points: Floats) -> Floats:
        """A wall that is known only by yes or no, as a function that falls through zero there."""
        assert allowed
        inside, beyond = np.zeros((len(points), 1)), np.full((len(points), 1), 2.0)
        for _ in range(_HALVINGS):
            middle = (inside + beyond) / 2
            passes = allowed(np.clip(point + middle * (points - point), lower, upper))[:, None]
            inside, beyond = np.where(passes, middle, inside), np.where(passes, beyond, middle)
        return 1 - 1 / np.maximum(inside[:, 0], 1e-12)

    for _ in range(_ROUNDS):
        before = top
        width = _widths(tracked, best, lower, upper, width)
        end = _round(tracked, room if allowed else None, best, top, width, lower, upper)
        if allowed:  # it may end a hair beyond the wall
            tracked((point + (end - point) / max(1, 1 - room(end[None])[0]))[None])
        if top - before < _SETTLED:
            return best, top, True
    return best, top, False


def _round(
    heights: Heights,
    room: Heights | None,
    start: Floats,
    base: float,
    width: Floats,
    lower: Floats,
    upper: Floats,
) -> Floats:
    """A quasi-Newton run, in units of the peak's widths."""

    def at(scaled: Floats) -> Floats:
        return np.clip(start + scaled * width, lower, upper)

    def depth(scaled: Floats) -> float:
        return min(base - float(heights(at(scaled)[None])[0]), 1e12)

    def slope(function: Heights, scaled: Floats) -> Floats:
        middle, sides, steps = _neighbours(function, at(scaled), _STEP * width, lower, upper)
        if not np.isfinite(middle):
            return 0 * start
        blocked = ~np.isfinite(sides)
        sides, steps = np.where(blocked, middle, sides), np.where(blocked, 0, steps / width)
        return np.asarray((sides[0] - sides[1]) / np.maximum(steps.sum(axis=0), 1e-300))

    wall = room and {"type": "ineq", "fun": lambda x: room(at(x)[None]), "jac": lambda x: slope(room, x)}
    found = minimize(
        depth,
        0 * start,
        jac=lambda scaled: -slope(heights, scaled),
        method="SLSQP",
        bounds=Bounds((lower - start) / width, (upper - start) / width),
        constraints=wall or (),
        options={"maxiter": 100 + 20 * len(start), "ftol": 1e-9},
    )
    return at(found.x)


def _neighbours(
    heights: Heights, point: Floats, step: Floats, lower: Floats, upper: Floats
) -> tuple[float, Floats, Floats]:
    """The height at `point`; those a step away, [(up, down), column]; and the steps that the box allowed."""
    up, down = np.minimum(step, upper - point), np.minimum(step, point - lower)
    found = heights(np.clip(point + np.vstack([0 * step, np.diag(up), -np.diag(down)]), lower, upper))
    return float(found[0]), found[1:].reshape(2, -1), np.stack([up, down])


def _widths(heights: Heights, point: Floats, lower: Floats, upper: Floats, width: Floats) -> Floats:
    """How far along each axis the height changes by about a half."""
    widest = np.minimum((upper - lower) / 4, 1e6 * np.maximum(np.abs(point), width))
    for _ in range(12):
        middle, sides, _ = _neighbours(heights, point, width, lower, upper)
        finite = np.isfinite(sides)
        change = np.where(
            finite.any(axis=0), np.abs(np.where(finite, sides, middle) - middle).max(axis=0), 50
        )
        # Far down a slope, the change is large but the curvature is what sets the scale.
        inside = finite.all(axis=0) & (point - width > lower) & (point + width < upper)
        bend = np.abs(np.where(inside, sides.mean(axis=0), middle) - middle)
        change = np.where(inside, np.maximum(bend, change / 30), change)
        factor = np.clip(np.sqrt(0.5 / np.maximum(change, 1e-300)), 0.03, 30)
        width, last = np.minimum(width * factor, widest), width
        if np.all(np.abs(np.log(width / last)) < 0.7):
            break
    return width
