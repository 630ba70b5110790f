"""Smooth functions as polynomials, which cost JAX a few products where a table would cost it a search."""

from collections.abc import Callable
from typing import Any

from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import cheb2poly
from numpy.typing import ArrayLike


def polynomial_through(x: ArrayLike, y: ArrayLike, degree: int) -> Callable[[Any], Any]:
    """The least-squares polynomial, for numbers and for arrays of NumPy or JAX."""
    fit = Chebyshev.fit(x, y, degree)  # type: ignore[arg-type]
    offset, scale = map(float, fit.mapparms())
    highest, *others = cheb2poly(fit.coef)[::-1].tolist()

    def evaluate(value: Any) -> Any:
        total, scaled = highest, offset + scale * value
        for coefficient in others:
            total = total * scaled + coefficient
        return total

    return evaluate
