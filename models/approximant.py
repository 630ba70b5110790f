"""Waveforms that are too costly to compute in every bin, or to compile afresh for every prior."""

from collections.abc import Callable
from dataclasses import dataclass, field

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from numpyro.primitives import apply_stack

from gwodds.models.network import Network

WAVES = "waves"  # the type of an approximant's NumPyro message


@dataclass(frozen=True)
class Approximant:
    """A smooth function of frequency that inference may compile once, and compute at a few frequencies.

    Attributes:
        function: From arguments [argument] and any frequencies [frequency] to complex waves
            [wave, frequency]. Each frequency's value must not depend on the others, or on their order.
        waves: How many it returns.
        name: If given, it must change whenever the function does: compiled code is kept under it on disk.
    """

    function: Callable[[Array, Array], Array] = field(repr=False)
    waves: int = 1
    name: str | None = None

    def __call__(self, network: Network, *arguments: ArrayLike) -> Array:
        """The waves at ``network.frequencies``. Pass them to a source as they are, for the fast route."""
        stacked = jnp.stack([jnp.asarray(argument, float) for argument in arguments])
        message = {
            "type": WAVES,
            "approximant": self,
            "fn": self.function,
            "args": (stacked, jnp.asarray(network.frequencies)),
            "kwargs": {},
            "value": None,
        }
        waves: Array = apply_stack(message)["value"]
        return waves
