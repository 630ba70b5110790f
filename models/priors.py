"""Priors that NumPyro lacks, and the means to replace any model's priors from outside."""

from collections.abc import Mapping
from functools import wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike
from numpyro.primitives import Messenger

from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import STRAIN, Model

ANGLES = {"ra", "dec", "psi", "phase", "ellipticity", "theta_jn"}  # whose priors end where their ranges do
SCOPE_DIVIDER = "."
PRESENT = "present"  # where a scope has a site of this name and it is 0, the scope's other sites are idle

type Prior = Any  # a NumPyro distribution, or a value


class Cosine(dist.Distribution):  # type: ignore[misc]
    """Density cos(x) / 2 between -pi/2 and pi/2: the declination of an isotropic source."""

    support = dist.constraints.interval(-np.pi / 2, np.pi / 2)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        return self.icdf(jax.random.uniform(key, sample_shape))

    @dist.util.validate_sample  # type: ignore[untyped-decorator]
    def log_prob(self, value: ArrayLike) -> Array:
        return jnp.log(jnp.cos(value) / 2)

    def cdf(self, value: ArrayLike) -> Array:
        return (1 + jnp.sin(value)) / 2

    def icdf(self, q: ArrayLike) -> Array:
        return jnp.arcsin(2 * q - 1)


def parameter(name: str, prior: Prior) -> Array:
    """Sample `name` if `prior` is a distribution; a value, even one from other sites, passes through."""
    if isinstance(prior, dist.Distribution):
        prior = numpyro.sample(name, prior)
    return jnp.asarray(prior, float)


def base_name(site: str) -> str:
    """A site's name without its scopes: ``frequency`` for ``H1.frequency``."""
    return site.rpartition(SCOPE_DIVIDER)[2]


def presence_sites(site: str) -> list[str]:
    """The sites that, if the model has them, must all be 1 for `site` to matter."""
    scopes = site.split(SCOPE_DIVIDER)[:-1]
    names = (SCOPE_DIVIDER.join([*scopes[:depth], PRESENT]) for depth in range(1, len(scopes) + 1))
    return [name for name in names if name != site]


def matching_prior(site: str, priors: Mapping[str, Prior]) -> str | None:
    """The most specific key of `priors` that names `site`: ``frequency`` also names ``H1.frequency``."""
    scopes = site.split(SCOPE_DIVIDER)
    names = (SCOPE_DIVIDER.join(scopes[dropped:]) for dropped in range(len(scopes)))
    return next((name for name in names if name in priors), None)


class _ReplacePriors(Messenger):  # type: ignore[misc]
    def __init__(self, priors: Mapping[str, Prior]) -> None:
        super().__init__()
        self.priors = priors
        self.sites: list[str] = []

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] != "sample" or msg["name"] == STRAIN:
            return
        self.sites.append(msg["name"])
        if (key := matching_prior(msg["name"], self.priors)) is None:
            return
        prior, shape = self.priors[key], msg["fn"].shape()
        if isinstance(prior, dist.Distribution):
            msg["fn"] = prior if prior.shape() == shape else prior.expand(shape)
        else:
            msg.update(type="deterministic", value=jnp.broadcast_to(jnp.asarray(prior), shape))


def with_priors(model: Model, priors: Mapping[str, Prior] | None = None, /, **named: Prior) -> Model:
    """`model` with other priors on the named sites. A number fixes a site; an unknown name is refused."""
    replacements = {**(priors or {}), **named}

    @wraps(model)
    def replaced(network: Network) -> Any:
        with (handler := _ReplacePriors(replacements)):
            result = model(network)
        for name, prior in replacements.items():
            if not any(matching_prior(site, {name: prior}) for site in handler.sites):
                raise InputError(f"The model has no parameter {name!r}. It has: {', '.join(handler.sites)}.")
        return result

    return replaced
