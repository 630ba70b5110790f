"""Numbers as text, rounded to what their uncertainty supports."""

import math

from gwodds.inference.result import Interval

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def with_minus(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_SUPERSCRIPTS)


def format_odds(value: float) -> str:
    """Two significant figures, with a power of ten if the value is far from one."""
    if value == 0 or 1e-3 <= value < 1e4:
        return f"{float(f'{value:.2g}'):g}"
    mantissa, exponent = f"{value:.1e}".split("e")
    factor = "" if mantissa == "1.0" else f"{mantissa} \N{MULTIPLICATION SIGN} "
    return factor + power_of_ten(int(exponent))


def format_probability(probability: float) -> str:
    """A percentage that never rounds to certainty."""
    if probability > 0.999:
        return "> 99.9%"
    return "< 0.1%" if probability < 0.001 else f"{probability:.1%}"


def format_log_bayes_factor(value: float, error: float) -> str:
    """`error` is NaN for a run that has not converged."""
    if math.isnan(error):
        return with_minus(f"{value:z.1f} (not converged)")
    return with_minus(f"{value:z.2f} ± {max(error, 0.01):.2f}" if error else f"{value:z.2f}")


def format_area(square_degrees: float) -> str:
    return f"{square_degrees:,.0f} deg²" if square_degrees >= 10 else f"{square_degrees:#.2g} deg²"


def decimals_for(interval: Interval) -> int:
    """Enough decimal places to give the shorter side of an interval about two significant figures."""
    sides = [
        side for side in (interval.upper - interval.median, interval.median - interval.lower) if side > 0
    ]
    return max(0, 1 - math.floor(math.log10(max(min(sides), max(sides) / 10)))) if sides else 3
