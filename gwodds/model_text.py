"""Models, functions and priors as they are typed on the command line or in a study's file."""

import ast
import inspect
import math
import operator
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import jax.numpy as jnp
import numpyro.distributions as dist

from gwodds import models
from gwodds.inference.slips import first_line, require_one_argument, signature_of
from gwodds.inference.unit_cube import quantile
from gwodds.io.files import typed_path
from gwodds.models import MODELS, Choice, Constraint, InputError, Model, add
from gwodds.models.priors import Prior
from gwodds.models.ripple import find_family
from gwodds.models.times import is_time, time_as_offset

_USER_MODULE = "gwodds_model_file"
_ARITHMETIC: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Say which option or key an `InputError`, or an error in the user's own file, came from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except Exception as error:
        if (cause := users_fault(error)) is None:
            raise
        raise InputError(f"{place}: {cause}") from error


def users_fault(error: BaseException) -> str | None:
    """The line and the cause, if `error` arose under a file that `load_function` loaded."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").startswith(_USER_MODULE):
            return f"{frame.f_code.co_filename}, line {line}: {first_line(error)}"
    return None


def choices(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown `word`"."""
    spelling = {name.lower(): name for name in known}
    if close := get_close_matches(word.lower(), spelling, 1):
        return f"Did you mean {spelling[close[0]]!r}?"
    return f"Known: {', '.join(spelling.values()) or 'none'}."


def require_known(words: Iterable[str], known: Iterable[str], what: str) -> None:
    known = list(known)
    for word in words:
        if word not in known:
            raise InputError(f"unknown {what} {word!r}. {choices(word, known)}")


def find_models(option: str, texts: Sequence[str], waveform: str | None = None) -> dict[str, Model]:
    """Each of NAME, NAME:WAVEFORM, FILE.py:FUNCTION or a sum such as ``sine_gaussian+glitch``, by its name.

    `waveform` is for each that takes one, and names none.
    """
    takers = []

    def dressed(model: Model) -> Model:
        if waveform is None or not _takes_waveform(model):
            return model
        takers.append(model)
        return partial(model, waveform=waveform)  # type: ignore[call-arg]

    with naming(option):
        found = [find_model(text, dressed=dressed) for text in texts]
        if len(named := dict(found)) < len(found):
            raise InputError(f"two models have the same name, among {', '.join(texts)}.")
        for name, model in found:
            require_one_argument(model, name, "the network")
    if waveform is not None and not takers:
        raise InputError(f"The waveform {waveform} is for a binary. Add {option} aligned_binary, or another.")
    return named


def _takes_waveform(model: Model) -> bool:
    return inspect.isfunction(model) and "waveform" in signature_of(model).parameters


def find_model(
    text: str,
    folder: Path = Path(),
    others: Iterable[str] = (),
    dressed: Callable[[Model], Model] = lambda model: model,
) -> tuple[str, Model]:
    """One model and its name. Paths are from `folder`; `others` are further names to suggest."""
    if names_function(text) and ("+" not in text or (folder / text.rpartition(":")[0]).exists()):
        return text.rpartition(":")[2], dressed(load_function(text, folder))
    if "+" in text:
        parts = dict(find_model(part, folder, dressed=dressed) for part in text.split("+"))
        if len(parts) <= text.count("+"):
            raise InputError(f"two parts of {text} have the same name.")
        return "+".join(parts), add(**parts)
    if text.endswith(".py"):
        raise InputError(f"name the model's function too, as in {text}:FUNCTION.")
    word, _, waveform = text.partition(":")
    if (name := word.strip().lower().replace("-", "_")) not in MODELS:
        hint = choices(name, [*others, *MODELS])
        raise InputError(f"unknown model {text!r}. {hint} A model of your own is FILE.py:FUNCTION.")
    if not waveform:
        return name, dressed(MODELS[name])
    if not _takes_waveform(MODELS[name]):
        raise InputError(f"{name} takes no waveform by name. Binaries do, such as aligned_binary.")
    waveform = find_family(waveform.strip()).name
    return f"{name}:{waveform}", partial(MODELS[name], waveform=waveform)  # type: ignore[call-arg]


def names_function(text: str) -> bool:
    path, _, function = text.rpartition(":")
    return path.endswith(".py") and function.isidentifier()


def load_function(text: str, folder: Path = Path()) -> Callable[..., Any]:
    """The function that ``FILE.py:FUNCTION`` names."""
    if not names_function(text):
        raise InputError(f"write {text!r} as FILE.py:FUNCTION.")
    file, _, name = text.rpartition(":")
    path = folder / typed_path(file)
    function: Callable[..., Any] | None = getattr(_load_module(path), name, None)
    if not callable(function):
        raise InputError(f"{path} has no function {name!r}.")
    return function


def _load_module(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"{_USER_MODULE}_{len(sys.modules)}", path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"{path} does not exist. Check the path.")
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # for the file's own imports
    try:
        spec.loader.exec_module(module)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno or 1}: {error.msg}. Mend it.") from error
    return module


def parse_priors(option: str, texts: Sequence[str], time: float) -> dict[str, Prior]:
    """``NAME=prior``, where a time is GPS or counted from GPS `time`."""
    priors = {}
    for text in texts:
        name, _, expression = (part.strip() for part in text.partition("="))
        if name in priors:
            raise InputError(f"{option}: {name} is given twice.")
        with naming(f"{option} {text!r}"):
            priors[name] = parse_prior(expression, time if is_time(name) else None)
    return priors


def parse_prior(text: str, reference_time: float | None = None) -> Prior:
    """``Distribution(numbers)``, a number, or a list of them. The text is parsed, and never run."""
    try:
        return _prior(ast.parse(text.strip(), mode="eval").body, reference_time)
    except SyntaxError, RecursionError:
        raise InputError("write a prior like Uniform(40, 500), 9 or [3, 9].") from None
    except (ValueError, TypeError, ArithmeticError, AttributeError) as error:
        raise InputError(
            f"{str(error).rstrip('.')}. Write a prior like Uniform(40, 500), 9 or [3, 9]."
        ) from None


def _prior(node: ast.expr, reference_time: float | None) -> Prior:
    def numbers(node: ast.expr) -> Any:
        if isinstance(node, ast.List):
            return [numbers(item) for item in node.elts]
        if not math.isfinite(value := _number(node)):
            raise ValueError("its numbers must be finite")
        return value if reference_time is None else time_as_offset(value, reference_time)

    if not isinstance(node, ast.Call):
        return Choice(numbers(node)) if isinstance(node, ast.List) else numbers(node)
    name = ast.unparse(node.func).removeprefix("dist.")
    if name.lower() == "constraint":
        return Constraint(*map(numbers, node.args), **{str(w.arg): numbers(w.value) for w in node.keywords})
    own = {key: kind for key, kind in vars(models).items() if isinstance(kind, type(dist.Distribution))}
    families = {
        key: getattr(dist, key) for key in dist.__all__ if key[0].isupper() and key != "Distribution"
    } | own
    if not callable(family := {key.lower(): kind for key, kind in families.items()}.get(name.lower())):
        hint = f". {choices(name, families)}" if get_close_matches(name.title(), families, 1) else ""
        raise ValueError(f"{name} is not a NumPyro distribution, such as Uniform, LogUniform or Normal{hint}")
    prior = family(*map(numbers, node.args), **{str(word.arg): numbers(word.value) for word in node.keywords})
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
