"""A digest of all that decides a study's trials, so that two studies' trials are never mixed."""

import hashlib
import inspect
from collections.abc import Iterator, Mapping
from functools import partial
from importlib.metadata import version
from numbers import Number
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from gwodds.inference.program import read_model
from gwodds.studies.real_strain import RealNoise
from gwodds.studies.statistics import other_hypotheses
from gwodds.studies.trial_maker import TrialMaker

if TYPE_CHECKING:
    from gwodds.studies.study import Study


def fingerprint(study: "Study", maker: TrialMaker) -> str:
    """The name, the questions and the number of trials are no part of it."""
    network, others = study.setup, other_hypotheses(study)
    real = study.network.detectors if isinstance(study.network, RealNoise) else ()
    models = [study.signal, study.noise, *study.matched_filters.values()]
    models += [other[role] for other in others.values() for role in ("signal", "noise")]
    content = [
        version("gwodds"),
        study.seed,
        [read_model(model, network).digest for model in models],
        [network.names, network.duration, network.bins, *jax.tree.leaves(network)],
        [detector.runs for detector in real],
        [maker.statistics.names, repr(study.box), [other["signal_in_noise"] for other in others.values()]],
        study.functions,
    ]
    digest = hashlib.sha256()
    for part in _parts(content, set()):
        digest.update(part)
    return digest.hexdigest()


def _parts(value: Any, seen: set[FunctionType]) -> Iterator[bytes]:
    """Plain data by content, and a function by its code and by what it reads in its own module.

    Other objects are passed over. The check of the first batch is what notices a change in those.
    """
    inner: Any = ()
    if isinstance(value, np.ndarray | jax.Array) and value.dtype != object:
        yield np.asarray(value).tobytes()
    elif isinstance(value, Number | str | bytes | range | None):
        yield repr(value).encode()
    elif isinstance(value, list | tuple | Mapping):
        inner = value.items() if isinstance(value, Mapping) else value
    elif isinstance(value, partial):
        inner = value.func, value.args, value.keywords
    elif isinstance(value, CodeType):
        inner = value.co_code, value.co_consts, value.co_names
    elif isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        reads = inspect.getclosurevars(value)
        own = [
            item
            for _, item in sorted({**reads.globals, **reads.nonlocals}.items())
            if not isinstance(item, FunctionType) or item.__globals__ is value.__globals__
        ]
        inner = value.__code__, value.__defaults__, value.__kwdefaults__, own
    for item in inner:
        yield from _parts(item, seen)
