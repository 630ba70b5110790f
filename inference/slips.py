"""Turn what goes wrong while a model runs into one message about the model, with its file and line."""

import inspect
import linecache
import re
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpyro.distributions as dist

from gwodds.models.errors import InputError

_LIBRARIES = {"gwodds", "jax", "jaxlib", "numpy", "numpyro", "ripplegw", "scipy", *sys.stdlib_module_names}
# The most specific comes first.
_TRACER_ADVICE: dict[type[Exception], str] = {
    jax.errors.TracerBoolConversionError: (
        "The model tests a parameter with `if`, `while`, `max` or the like. Use jax.numpy's where or maximum."
    ),
    jax.errors.NonConcreteBooleanIndexError: (
        "The model picks elements with a mask that depends on a parameter. Use jax.numpy.where(mask, x, 0)."
    ),
    jax.errors.TracerIntegerConversionError: (
        "The model counts or indexes a list with a parameter. Index a jax.numpy array, of a fixed size."
    ),
    jax.errors.TracerArrayConversionError: (
        "The model gives a parameter, or the network's noise, to NumPy or SciPy. Use jax.numpy or jax.scipy."
    ),
    jax.errors.ConcretizationTypeError: (
        "The model needs a parameter as a plain number, as in `math`, `float` or an array's size. Use "
        "jax.numpy, and keep sizes fixed."
    ),
}


@contextmanager
def explaining_slips(model: Callable[..., Any] | None = None) -> Iterator[None]:
    """Raise an `InputError` for a failure under the author's code. Any other is a fault in gwodds."""
    try:
        yield
    except Exception as error:
        place, source = _authors_line(error)
        if isinstance(error, InputError):
            raise InputError(f"{error} ({place})" if place else str(error)) from None
        advice = _tracer_advice(error)
        if not (place or advice):
            if model is not None:
                require_one_argument(model, "A model", "the network")
            raise
        cause = advice or f"{first_line(error).rstrip('.')}.{_hint(error)}"
        raise InputError(f"{place or 'The model'}: {cause}" + f"\n    {source}" * bool(source)) from None


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".partition("\n")[0]


def signature_of(function: Any) -> inspect.Signature:
    """Of a user's function, whose annotations may name what was imported only for a type checker."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def require_one_argument(function: Callable[..., Any], name: str, argument: str) -> None:
    if not callable(function):
        raise InputError(f"{function!r:.60} is not a function of {argument}.") from None
    try:
        signature_of(function).bind(None)
    except TypeError as error:
        raise InputError(f"{name} must take one argument, {argument} ({error}).") from None
    except ValueError:  # compiled functions need not state their arguments
        pass


def _authors_line(error: BaseException) -> tuple[str, str]:
    """The place and the text of the last line to run that was no library's; empty if there is none."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES:
            file = frame.f_code.co_filename
            return f"{file}, line {line}", linecache.getline(file, line).strip()
    return "", ""


def _tracer_advice(error: BaseException) -> str | None:
    causes = (error, error.__cause__)  # NumPy wraps a failure to store a parameter in one of its arrays
    found = (text for kind, text in _TRACER_ADVICE.items() for cause in causes if isinstance(cause, kind))
    return next(found, None)


def _hint(error: BaseException) -> str:
    text = str(error)
    if re.search("broadcast|incompatible shapes|same shape", text, re.IGNORECASE):
        return " The arrays' shapes do not agree. A waveform has one value for each of network.frequencies."
    if any(word in dist.__all__ for word in re.findall(r"\b[A-Z]\w+(?=['.])", text)):
        return " A distribution is not a number: draw one with numpyro.sample(name, distribution)."
    return ""
