"""Refuse a prior that reaches outside the range in which a waveform holds, whoever set that prior."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro.primitives import Messenger

from gwodds.models.errors import InputError

_NEGLIGIBLE = 1e-9  # of an unbounded prior's probability

type Extent = tuple[float, float]


@dataclass(frozen=True)
class Range:
    """The values from `low` to `high`, both included. `reason` gives the cause and the remedy."""

    low: float
    high: float
    reason: str

    def require(self, name: str, reach: Extent | None) -> None:
        if reach is not None and not self.low <= reach[0] <= reach[1] <= self.high:
            what = (
                f"is {reach[0]:g}" if reach[0] == reach[1] else f"reaches from {reach[0]:g} to {reach[1]:g}"
            )
            raise InputError(f"The prior of {name} {what}, but {self.reason}")


def extent(prior: Any) -> Extent | None:
    """The least and greatest values of a distribution or an array; None if they depend on other sites."""
    if isinstance(prior, dist.ExpandedDistribution | dist.MaskedDistribution):
        return extent(prior.base_dist)
    if isinstance(prior, dist.Distribution):
        with jax.ensure_compile_time_eval():
            prior = _ends(prior)
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(prior)):
        return None
    values = np.asarray(prior, float)
    return float(values.min()), float(values.max())


def _ends(prior: Any) -> Any:
    if isinstance(prior, dist.Delta):
        return prior.v
    if prior.has_enumerate_support:
        return prior.enumerate_support(expand=False)
    if hasattr(prior, "extent"):  # whatever the sites that it depends on
        return prior.extent
    ends = getattr(prior.support, "lower_bound", -math.inf), getattr(prior.support, "upper_bound", math.inf)
    if any(isinstance(end, float) and math.isinf(end) for end in ends):
        with suppress(NotImplementedError, ImportError):
            return prior.icdf(jnp.array([_NEGLIGIBLE, 1 - _NEGLIGIBLE]))
    return ends


class Checked(Messenger):  # type: ignore[misc]
    """Samples sites, and holds each to a range once the handlers outside have had their say."""

    def __init__(self) -> None:
        super().__init__()
        self.sites: dict[str, dict[str, Any]] = {}

    def process_message(self, msg: dict[str, Any]) -> None:
        self.sites[msg["name"]] = msg

    def sample(self, name: str, prior: Any, allowed: Range, **options: Any) -> Array:
        """As for `parameter`, a value in place of a distribution passes through."""
        value = prior
        if isinstance(prior, dist.Distribution):
            with self:
                value = numpyro.sample(name, prior, **options)
            allowed.require(name, self.extent(name))
        allowed.require(name, extent(value))
        return jnp.asarray(value, float)

    def extent(self, name: str) -> Extent | None:
        site = self.sites[name]
        return extent(site["fn"] if site["type"] == "sample" else site["value"])
