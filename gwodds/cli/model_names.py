"""Models and priors as they are typed on the command line."""

import ast
import inspect
import math
import operator
import sys
from collections.abc import Callable, Sequence
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpyro.distributions as dist

from gwodds.inference.unit_cube import quantile
from gwodds.models import MODELS, Cosine, InputError, Model, add
from gwodds.models.priors import Prior
from gwodds.models.times import is_time, time_as_offset

MODEL_MODULE = "gwodds_model_file"
_ARITHMETIC: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def find_models(texts: Sequence[str]) -> dict[str, Model]:
    """Each of NAME, FILE.py:FUNCTION, or a sum such as ``sine_gaussian+glitch``, by its name."""
    found = [_find_model(text) for text in texts]
    if len(models := dict(found)) < len(found):
        raise InputError(f"--model: two models have the same name, among {', '.join(texts)}.")
    return models


def _find_model(text: str) -> tuple[str, Model]:
    path, _, function = text.rpartition(":")
    if path.endswith(".py") and function.isidentifier() and (Path(path).exists() or "+" not in path):
        return function, _load(Path(path), function)
    if "+" in text:
        parts = find_models(text.split("+"))
        return "+".join(parts), add(**parts)
    if (name := text.strip().lower().replace("-", "_")) not in MODELS:
        raise InputError(
            f"--model: unknown model {text!r}. Give FILE.py:FUNCTION, or one of {', '.join(MODELS)}."
        )
    return name, MODELS[name]


def _load(path: Path, function: str) -> Model:
    spec = spec_from_file_location(f"{MODEL_MODULE}_{len(sys.modules)}", path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"--model: {path} does not exist. Check the path.")
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # for the file's own imports
    try:
        spec.loader.exec_module(module)
    except SyntaxError as error:
        raise InputError(f"--model: {path}, line {error.lineno}: {error.msg}.") from error
    model: Model | None = getattr(module, function, None)
    if not callable(model):
        raise InputError(f"--model: {path} has no function {function!r}.")
    try:
        inspect.signature(model).bind(None)
    except TypeError:
        raise InputError(f"--model: {function} in {path} must take one argument, the network.") from None
    return model


def parse_priors(option: str, texts: Sequence[str], time: float) -> dict[str, Prior]:
    """``NAME=Distribution(numbers)`` or ``NAME=number``. The text is parsed, and never run."""
    priors = {}
    for text in texts:
        name, _, expression = (part.strip() for part in text.partition("="))
        if name in priors:
            raise InputError(f"{option}: {name} is given twice.")
        try:
            priors[name] = _prior(ast.parse(expression, mode="eval").body, time if is_time(name) else None)
        except (SyntaxError, RecursionError):
            raise InputError(
                f"{option} {text!r}: write it like 'frequency=Uniform(40, 500)' or 'Q=9'."
            ) from None
        except (ValueError, TypeError, ArithmeticError, AttributeError) as error:
            raise InputError(f"{option} {text!r}: {str(error).rstrip('.')}.") from None
    return priors


def _prior(node: ast.expr, reference_time: float | None) -> Prior:
    def number(node: ast.expr) -> float:
        if not math.isfinite(value := _number(node)):
            raise ValueError("its numbers must be finite")
        return value if reference_time is None else time_as_offset(value, reference_time)

    if not isinstance(node, ast.Call):
        return number(node)
    name = ast.unparse(node.func).removeprefix("dist.")
    families: dict[str, Any] = {family.lower(): getattr(dist, family) for family in dist.__all__} | {
        "cosine": Cosine
    }
    if not callable(family := families.get(name.lower())) or family.__name__[0].islower():
        raise ValueError(f"{name} is not a NumPyro distribution, such as Uniform, LogUniform or Normal")
    prior = family(*map(number, node.args), **{str(word.arg): number(word.value) for word in node.keywords})
    low, high = quantile(prior, jnp.array([0.001, 0.999]))
    if not (low < high or prior.is_discrete or name.lower() == "delta"):
        raise ValueError("the distribution is empty; check the order of its numbers")
    return prior


def _number(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as value):
            return float(value)
        case ast.Name(id="pi"):
            return math.pi
        case ast.UnaryOp(op=operation, operand=operand) if type(operation) in _ARITHMETIC:
            return _ARITHMETIC[type(operation)](_number(operand))
        case ast.BinOp(left=left, op=operation, right=right) if type(operation) in _ARITHMETIC:
            return _ARITHMETIC[type(operation)](_number(left), _number(right))
    raise ValueError(f"{ast.unparse(node)} is not a number")
